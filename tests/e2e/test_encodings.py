"""Line ends and encodings, as people really save files."""

import codecs

import pytest

TEXT = "größe = 1\nname = 'x'\nend\n"
EDITED = "größe = 1\nname = 'é'\nmore = 2\nend\n"
SAVED_AS = {
    "utf-8": (b"", "utf-8", None),
    "utf-8 with BOM": (codecs.BOM_UTF8, "utf-8", "utf-8-sig"),
    "utf-16-le": (codecs.BOM_UTF16_LE, "utf-16-le", "utf-16-le"),
    "utf-16-be": (codecs.BOM_UTF16_BE, "utf-16-be", "utf-16-be"),
    "utf-32-le": (codecs.BOM_UTF32_LE, "utf-32-le", "utf-32-le"),
    "latin-1 by .editorconfig": (b"", "latin-1", "iso8859-1"),
}
CHANGES = {
    "edit": {"path": "a", "old_string": "1\nname = 'x'", "new_string": "1\nname = 'é'\nmore = 2"},
    "batch_edit": {"path": "a", "edits": [[None, "name = 'é'\nmore = 2", 2, 2]]},
    "write": {"path": "a", "content": EDITED},
    "str_replace_in_text_file": {"file_path": "a", "old_str": "'x'\n", "new_str": "'é'\nmore = 2\n"},
    "write_text_file": {"file_path": "a", "content": EDITED, "overwrite": True},
    "apply": {"patch": "--- a/a\n+++ b/a\n@@ -1,2 +1,3 @@\n größe = 1\n-name = 'x'\n+name = 'é'\n+more = 2\n"},
}


@pytest.mark.parametrize("eol", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("form", SAVED_AS)
def test_every_method_treats_every_form_of_a_file_alike(client, work, form, eol):
    bom, codec, label = SAVED_AS[form]
    work.put(".editorconfig", "root = true\n[*]\ncharset = latin1\n")
    for method, params in CHANGES.items():
        before = work.put("a", bom + TEXT.replace("\n", eol).encode(codec)).read_bytes()
        read = client.read(path="a")
        assert (read["content"], read.get("encoding")) == (TEXT.replace("\n", eol), label)
        getattr(client, method)(**params)
        assert work.data("a") == bom + EDITED.replace("\n", eol).encode(codec), method
        client.undo()
        assert work.data("a") == before


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\nc\r\n", "a\nb\nc", "x", b"x\r\n"),
        (b"a\r\nb\n", "b", "b\nc", b"a\r\nb\nc\n"),
        (b"a\nb\r\nc", "c", "c\nd", b"a\nb\r\nc\r\nd"),
        (b"a\nb\r\nc", "\nc", "", b"a\nb"),
        (b"a\r\nb\r\n", "a\r\nb", "1\r\n2\n3", b"1\r\n2\r\n3\r\n"),
        (b"1\r\n2\n3\n4\r\n", "1\n2\n3\n4", "1\n2\nx\n3\n4", b"1\r\n2\nx\r\n3\n4\r\n"),
        (b"a\rb\r\n", "\r", "-", b"a-b\r\n"),
    ],
)
def test_line_ends_adapt_and_a_crlf_is_never_split(client, work, before, old, new, after):
    work.put("a", before)
    client.edit(path="a", old_string=old, new_string=new)
    assert work.data("a") == after


def test_exact_turns_adapting_off(client, work):
    work.put("a", b"a\r\nb\r\n")
    assert client.write(path="a", content="c\n", append=True)["eol_adapted"]
    assert "eol_adapted" not in client.edit(path="a", old_string="a\r", new_string="1\n2", exact=True)
    assert work.data("a") == b"1\n2\nb\r\nc\r\n"
    work.put("b", b"a\r\n")
    client.write(path="b", content="a\n", exact=True)
    assert work.data("b") == b"a\n"


@pytest.mark.parametrize(
    ("head", "codec", "word"),
    [
        ("#!/usr/bin/env python\n# -*- coding: cp1252 -*-\n", "cp1252", "€é"),
        ('<?xml version="1.0" encoding="Shift_JIS"?>\n', "shift_jis", "表示"),
        ('@charset "koi8-r";\n', "koi8-r", "да"),
        ('<!doctype html>\n<meta charset="gbk">\n', "gbk", "中文"),
    ],
)
def test_a_declaration_is_followed_from_the_first_non_ascii_character_on(client, work, head, codec, word):
    work.put("a", head + "old\n")
    client.edit(path="a", old_string="old", new_string=word)
    assert work.data("a") == f"{head}{word}\n".encode(codec)
    assert client.read(path="a")["content"] == f"{head}{word}\n"


def test_valid_utf8_outranks_a_declaration(client, work):
    work.put("a", "# coding: latin-1\né\n")
    client.edit(path="a", old_string="é", new_string="日")
    assert work.text("a") == "# coding: latin-1\n日\n"


def test_nothing_is_written_on_a_guess(client, work):
    data = work.put("a", "表示 = 1 \\ 2\n".encode("shift_jis")).read_bytes()
    read = client.read(path="a")
    assert (read["encoding"], "1252" in read["hint"]) == ("unknown", False)
    client.refused("encoding", "edit", path="a", old_string="\\", new_string="/", replace_all=True)
    client.refused("encoding", "edit", path="a", old_string="1", new_string="一")
    client.refused("encoding", "write", path="a", content=read["content"])
    client.refused("encoding", "write", path="a", content="é", append=True)
    client.refused("no_match", "edit", path="a", old_string="\ufffd", new_string="x", replace_all=True)
    client.refused("encoding", "edit", path="a", old_string="1", new_string="😀", encoding="shift_jis")
    client.refused("encoding", "write", path="a", content="¥", encoding="shift_jis")
    assert work.data("a") == data
    client.edit(path="a", old_string="\\", new_string="÷", encoding="shift_jis")
    assert work.data("a") == "表示 = 1 ÷ 2\n".encode("shift_jis")


def test_an_encoding_with_shift_states_is_edited_whole(client, work):
    work.put("a", "x 日本語 y\n".encode("iso2022_jp"))
    client.edit(path="a", old_string="本", new_string="a本本", encoding="iso-2022-jp")
    assert work.data("a").decode("iso2022_jp") == "x 日a本本語 y\n"


def test_utf16_without_a_bom_is_text_once_it_is_named(client, work):
    work.put("a", "one\n".encode("utf-16-le"))
    assert "utf-16-le" in client.refused("binary", "edit", path="a", old_string="one").message
    client.edit(path="a", old_string="one", new_string="two", encoding="utf-16-le")
    assert work.data("a") == "two\n".encode("utf-16-le")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1252"])
def test_a_new_file_takes_the_named_encoding(client, work, encoding):
    client.write(path="a", content="é\n", encoding=encoding)
    assert work.data("a") == "é\n".encode(encoding)


def test_a_bom_is_not_doubled(client, work):
    work.put("a", codecs.BOM_UTF8 + b"1\n")
    client.write(path="a", content="\ufeff2\n")
    assert work.data("a") == codecs.BOM_UTF8 + b"2\n"


@pytest.mark.parametrize("word", [b"ascii", b"caf\xe9"])
@pytest.mark.parametrize("head", ["# coding: utf-8\n", "# none\n"])
def test_a_write_follows_its_own_declaration_not_the_one_that_it_replaces(client, work, head, word):
    work.put("a", b"# coding: latin-1\n" + word)
    client.write(path="a", content=head + "thé")
    assert work.text("a") == head + "thé"
