"""Properties that hold for files in every encoding and mix of line ends."""

import codecs
import tempfile

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from editd.core.diff import diff
from editd.core.edit import editing
from editd.core.edit.draft import Basis, Draft
from editd.core.read import paging
from editd.core.text import lines, splice
from editd.core.text.text import Text, shown
from editd.core.text.version import State, Version
from editd.protocol.params import Edit
from support.work import Work

# A codec, its BOM, characters that it holds, and bytes that do not decode in it.
FORMS = [
    ("utf-8", b"", "é日😀\u2028\x85", b""),
    ("utf-8", codecs.BOM_UTF8, "é日😀", b"\xe9 "),
    ("utf-16-le", codecs.BOM_UTF16_LE, "é日😀\u0a0d", b"\x00\xd8 \x00"),
    ("utf-16-be", codecs.BOM_UTF16_BE, "é日😀\u0d0a", b"\xdc\x00"),
    ("utf-32-le", codecs.BOM_UTF32_LE, "é日😀", b"\xff\xff\xff\xff"),
    ("utf-32-be", codecs.BOM_UTF32_BE, "é日😀", b""),
    ("cp1252", b"", "é€“", b"\x81"),
    ("shift_jis", b"", "日表ソｱ", b"\x80"),
    ("cp932", b"", "日表ソ", b"\x87\x90"),  # This one decodes, but would be encoded differently.
    ("gb18030", b"", "é日😀", b"\x80"),
    ("euc_kr", b"", "한글", b"\xff"),
    ("big5", b"", "許功蓋", b""),
]
PLAIN = ["a", "b", " ", "\t", "\n", "\r\n", "\r", "\x0c"]


@st.composite
def files(draw):
    codec, bom, characters, odd = draw(st.sampled_from(FORMS))
    pieces = st.sampled_from([piece.encode(codec) for piece in (*PLAIN, *characters)] + [odd])
    head, tail = (b"".join(draw(st.lists(pieces, max_size=30))) for _ in range(2))
    return codec, bom, head, tail, draw(st.text(characters + "xy", max_size=5))


@settings(max_examples=600)
@given(files())
def test_an_edit_leaves_every_byte_outside_its_match(file):
    codec, bom, head, tail, new = file
    draft = Draft("/a", "a", State(Version(bom + head + "<old>".encode(codec) + tail), 0o100644), 1 << 20)
    editing.edit(draft, Basis(), Edit(path="a", old_string="<old>", new_string=new, encoding=None if bom else codec))
    assert draft.state.version.data == bom + head + new.encode(codec) + tail


@settings(max_examples=600)
@given(files(), st.integers(1, 40), st.booleans())
def test_pages_add_up_to_the_text(file, max_size, is_named):
    codec, bom, head, tail, _ = file
    text = Text.of(Version(bom + head + tail), codec if is_named else None)
    page = paging.page(text, None, None, None, max_size)
    pages = [paging.content(text, page, False)]
    while page.next_offset:
        page = paging.page(text, page.next_offset, None, page.next_column, max_size)
        pages.append(paging.content(text, page, False))
    assert "".join(pages) == shown(text.stored)
    assert all(len(page.encode()) <= max_size or len(page) == 1 for page in pages)


texts = st.lists(st.sampled_from(["a\n", "b\n", "c\r\n", "\n", "é", "-- x\n", "++ y\n", "\x0c", "\r"]), max_size=25)
bodies = texts.map(lambda pieces: "".join(pieces).encode())


@settings(max_examples=200)
@given(st.none() | bodies, st.none() | bodies, st.sampled_from(["a.txt", "d/a b.txt", 'q"\t\\é', "end "]))
def test_git_applies_every_diff(old, new, name):
    assume(old != new)
    with tempfile.TemporaryDirectory() as folder:
        work = Work(folder)
        if old is not None:
            work.put(name, old)
        work.git("apply", "--whitespace=nowarn", "-", stdin=diff.unified(name, old, new).encode())
        assert {found: work.data(found) for found in work.names()} == ({} if new is None else {name: new})


@settings(max_examples=500)
@given(bodies, bodies)
def test_the_splices_between_two_texts_turn_one_into_the_other(old, new):
    assert splice.apply(old, diff.splices_between(old, new)) == new


def test_texts_too_different_to_compare_closely_become_one_block():
    old, new = (b"top\n" + b"".join(b"%s %d\n" % (word, n) for n in range(40_000)) + b"end\n" for word in (b"a", b"b"))
    (only,) = diff.splices_between(old, new)
    assert (only.start, splice.apply(old, [only])) == (4, new)


def test_scans_in_steps_agree_with_plain_ones():
    body = b"".join(b"x" * (n % 97) + b"\r\n" for n in range(9000))
    starts = [0, *(at + 1 for at, byte in enumerate(body) if byte == 0x0A)]
    assert lines.count(body, b"\r\n") == 9000
    assert [lines.forward(body, 0, n) for n in range(0, 9001, 9)] == starts[::9]
    for at in (lines.STEP - 3, lines.STEP, 2 * lines.STEP - 1):
        assert lines.find(b"a" * at + b"needle" + b"a" * 9, b"needle") == at
