import io
import random

import pytest
from PIL import Image

from editd.core.read.images import media_type
from editd.core.read.model_images import MAX_BYTES, acceptable
from editd.protocol.errors import Refusal


def encoded(image, kind, **options):
    output = io.BytesIO()
    image.save(output, kind, **options)
    return output.getvalue()


def sent(data):
    picture = acceptable("a", data, media_type(data))
    image = Image.open(io.BytesIO(picture.data))
    assert image.get_format_mimetype() == picture.mime
    assert max(image.size) <= 8000 and len(picture.data) <= MAX_BYTES
    return picture, image


def noise(mode, size):
    return Image.frombytes(mode, size, random.Random(1).randbytes(size[0] * size[1] * len(mode)))


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "webp"])
def test_what_models_take_is_sent_byte_for_byte(kind):
    data = encoded(Image.new("RGB", (8000, 2), "red"), kind)
    assert acceptable("a", data, media_type(data)) == (data, f"image/{kind}", None)


@pytest.mark.parametrize(
    ("kind", "mode"), [("bmp", "RGB"), ("bmp", "P"), ("ico", "RGBA"), ("tiff", "CMYK"), ("avif", "RGB")]
)
def test_other_types_become_png(kind, mode):
    picture, image = sent(encoded(Image.new("RGB", (32, 32), "red").convert(mode), kind))
    assert (picture.mime, image.size) == ("image/png", (32, 32))
    assert image.getpixel((5, 5))[:3] == pytest.approx((255, 0, 0), abs=3)


@pytest.mark.parametrize("mode", ["I;16", "I;16B"])
def test_sixteen_bits_keep_their_shades(mode):
    gray = Image.frombytes(mode, (1, 1), b"\x80\x80")
    assert sent(encoded(gray, "tiff"))[1].getpixel((0, 0)) == 128


@pytest.mark.parametrize(("size", "scaled"), [((400, 16000), (200, 8000)), ((60000, 1), (8000, 1))])
def test_a_long_side_is_scaled_and_the_note_says_so(size, scaled):
    picture, image = sent(encoded(Image.new("1", size), "png"))
    assert image.size == scaled
    assert "{}x{} pixels".format(*size) in picture.note


def test_too_many_bytes_become_a_jpeg_of_the_same_size():
    picture, image = sent(encoded(noise("RGBA", (1100, 1000)), "png", compress_level=0))
    assert (picture.mime, image.size) == ("image/jpeg", (1100, 1000))


def test_a_jpeg_that_is_still_too_large_is_scaled_and_stays_upright():
    sideways = Image.Exif()
    sideways[0x0112] = 6
    _, image = sent(encoded(noise("L", (3200, 2000)), "jpeg", quality=90, exif=sideways))
    assert image.width < image.height < 3200


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "webp", "bmp"])
@pytest.mark.parametrize("lost", [12, 2000])
def test_an_image_that_is_cut_short_is_refused(kind, lost):
    with pytest.raises(Refusal, match="damaged"):
        sent(encoded(noise("RGB", (64, 64)), kind)[:-lost])


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [10_000, 60_000])
def test_too_many_pixels_are_refused_before_they_are_decoded(side):
    data = bytearray(encoded(Image.new("P", (1, 1)), "gif"))
    data[6:10] = side.to_bytes(2, "little") * 2
    with pytest.raises(Refusal) as caught:
        sent(bytes(data))
    assert caught.value.kind == "too_large"
