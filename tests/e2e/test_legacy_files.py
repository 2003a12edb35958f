"""Files from older systems: CR line ends, Windows supersets, EditorConfig's charsets, and text that looks binary."""

import codecs

import pytest

CSV = "name,size\rfern,2\rmoss,1\r"
XML = '<?xml version="1.0" encoding="{}"?>\n<a>{}</a>\n<b>x@y</b>\n'


@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
def test_a_cr_ends_a_line_for_reading_and_searching(client, work, codec):
    work.put("a.csv", CSV.encode(codec))
    read = client.read(path="a.csv", offset=2, limit=1, line_numbers=True)
    assert (read["content"], read["eol"], read["lines"]["total"]) == ("     2\tfern,2\r", "cr", 3)
    for _ in range(2):  # The second search uses what the first remembered.
        assert client.grep(pattern="^fern.*2$")["files"] == [{"path": "a.csv", "lines": ["2:fern,2"]}]


@pytest.mark.parametrize("eol", ["\r", "\n", "\r\n"])
def test_any_line_end_in_an_edit_means_cr(client, work, eol):
    work.put("a", CSV)
    client.edit(path="a", old_string=f"2{eol}moss", new_string=f"2{eol}ivy,3{eol}moss")
    client.edit(path="a", start_line=1, end_line=1, new_string=f"a{eol}b")
    client.write(path="a", content=f"end{eol}", append=True)
    assert work.text("a") == "a\rb\rfern,2\rivy,3\rmoss,1\rend\r"
    client.write(path="a", content=f"one{eol}two{eol}")
    assert work.text("a") == "one\rtwo\r"


def test_exact_matches_and_stores_line_ends_as_they_are_in_a_cr_file(client, work):
    work.put("a", CSV)
    client.refused("no_match", "edit", path="a", old_string="2\nmoss", new_string="x", exact=True)
    client.edit(path="a", old_string="2\rmoss", new_string="2\nmoss", exact=True)
    assert work.text("a") == "name,size\rfern,2\nmoss,1\r"
    work.put("b", CSV)
    assert "+fern,2\n" in client.write(path="b", content=CSV.replace("\r", "\n"), exact=True, show_diff=True)["diff"]
    assert work.text("b") == CSV.replace("\r", "\n")


def test_gits_own_diff_of_a_cr_file_applies(client, work):
    work.put("a", CSV)
    work.git("init", "-q")
    work.git("add", "a")
    work.put("a", CSV.replace("2", "3"))
    client.apply(patch=work.git("diff", "-R").decode())
    assert work.text("a") == CSV


def test_a_cr_file_is_diffed_rebased_and_undone_by_lines(client, other, work):
    work.put("a", CSV + "x\ry\rz\r")
    seen = client.read(path="a")["content_hash"]
    first = other.edit(path="a", old_string="name", new_string="top\nname", show_diff=True)
    assert "+top\n name,size\n" in first["diff"]
    assert client.edit(path="a", start_line=5, end_line=5, new_string="Y", known_hash=seen)["rebased"]
    other.undo(change_id=first["change_id"])
    assert work.text("a") == CSV + "x\rY\rz\r"


def test_a_change_from_cr_to_lf_is_not_an_empty_diff(client, work):
    work.put("a", CSV * 9)
    seen = client.read(path="a")["content_hash"]
    work.put("a", converted := CSV.replace("\r", "\n") * 9)
    assert client.read(path="a", known_hash=seen)["content"] == converted


@pytest.mark.parametrize(
    ("declared", "superset", "extra", "another", "plain"),
    [
        ("Shift_JIS", "cp932", "①準", "②", "表"),
        ("EUC-KR", "cp949", "똠", "햏", "한"),
        ("GB2312", "gbk", "镕丂", "堃", "中"),
        ("Big5", "cp950", "碁", "€", "許"),
        ("ISO-8859-1", "cp1252", "“", "€", "é"),
    ],
)
def test_a_declared_encoding_is_read_by_its_superset(client, work, declared, superset, extra, another, plain):
    work.put("a.xml", XML.format(declared, extra).encode(superset))
    read = client.read(path="a.xml")
    assert (read["content"], read["encoding"]) == (XML.format(declared, extra), superset)
    assert client.edit(path="a.xml", old_string="@", new_string=plain, replace_all=True)["replaced"] == 1
    client.refused("encoding", "edit", path="a.xml", old_string="<b>", new_string="<b>" + another)
    client.refused("encoding", "write", path="a.xml", content=read["content"] + another)
    client.edit(path="a.xml", old_string=extra, new_string=extra + "!")
    assert work.data("a.xml") == XML.format(declared, extra + "!").replace("@", plain).encode(superset)
    client.write(path="a.xml", content=read["content"])
    assert work.data("a.xml") == read["content"].encode(superset)


@pytest.mark.parametrize("head", ['<meta charset="shift_jis">', '@charset "shift_jis";'])
@pytest.mark.parametrize("word", ["old", "表"])
def test_a_browser_reads_the_superset_so_new_text_may_use_it(client, work, head, word):
    work.put("a", f"{head}\n{word}\n".encode("cp932"))
    client.edit(path="a", old_string=word, new_string="①")
    assert work.data("a") == f"{head}\n①\n".encode("cp932")


@pytest.mark.parametrize("dash", ["\u301c", "\uff5e"])
def test_both_spellings_of_a_wave_dash_fit_shift_jis(client, work, dash):
    work.put("a", XML.format("Shift_JIS", "表").encode("cp932"))
    assert client.read(path="a")["encoding"] == "shift_jis"
    client.edit(path="a", old_string="表", new_string=dash)
    assert work.data("a") == XML.format("Shift_JIS", "\u301c").encode("shift_jis")


def test_naming_the_standard_encoding_splits_no_character_either(client, work):
    work.put("a", "① x@y\n".encode("cp932"))
    client.edit(path="a", old_string="@", new_string="-", replace_all=True, encoding="shift_jis")
    assert work.data("a") == "① x-y\n".encode("cp932")


def test_no_match_is_trusted_right_after_bytes_that_do_not_decode(client, work):
    work.put("a", XML.format("GB2312", "é😀").encode("gb18030"))
    client.refused("encoding", "edit", path="a", old_string="9", new_string="x", replace_all=True)


@pytest.mark.parametrize("content", ["plain\n", "olá\n"])
@pytest.mark.parametrize(
    ("charset", "codec"),
    [("utf-8-bom", "utf-8-sig"), ("utf-16le", "utf-16-le"), ("utf-16be", "utf-16-be"), ("latin1", "latin-1")],
)
def test_a_new_file_has_editorconfigs_charset(client, work, charset, codec, content):
    work.put(".editorconfig", f"root = true\n[*.rc]\ncharset = {charset}\n")
    client.write(path="a.rc", content=content)
    client.write(path="b.rc", content=content, append=True)
    client.apply(patch=f"--- /dev/null\n+++ b/c.rc\n@@ -0,0 +1 @@\n+{content}")
    assert {work.data(name) for name in ("a.rc", "b.rc", "c.rc")} == {content.encode(codec)}
    assert client.read(path="a.rc")["content"] == content
    assert client.grep(pattern=content.strip(), path="*.rc")["total_matches"] == 3


def test_utf16_by_editorconfig_is_text_for_every_method(client, work):
    work.put(".editorconfig", "root = true\n[*.rc]\ncharset = utf-16le\n")
    work.put("a.rc", "one\n2\n3\n4\nfive\n".encode("utf-16-le"))
    assert client.edit_preview(path="a.rc", old_string="five")["line_numbers"] == [5]
    first = client.edit(path="a.rc", old_string="one", new_string="é", show_diff=True)
    assert "+é" in first["diff"]
    client.edit(path="a.rc", old_string="five", new_string="5")
    client.undo(change_id=first["change_id"])
    assert work.data("a.rc") == "one\n2\n3\n4\n5\n".encode("utf-16-le")


def test_editorconfig_converts_no_file_that_exists(client, work):
    work.put(".editorconfig", "root = true\n[*]\ncharset = utf-16le\n[b]\ncharset = utf-8-bom\n")
    work.put("logo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1")
    assert client.read(path="logo.png")["binary"]
    for name in "ab":
        work.put(name, "one\n")
        client.edit(path=name, old_string="one", new_string="é")
        assert work.text(name) == "é\n"


def test_a_new_files_own_declaration_outranks_editorconfig(client, work):
    work.put(".editorconfig", "root = true\n[*]\ncharset = utf-8-bom\n")
    client.write(path="a", content="# coding: latin-1\né")
    client.write(path="b", content="\ufeff# coding: utf-8\né")
    assert (work.data("a"), work.data("b")) == (
        b"# coding: latin-1\n\xe9",
        codecs.BOM_UTF8 + b"# coding: utf-8\n\xc3\xa9",
    )


def test_a_pdf_is_binary_even_without_a_nul(client, work):
    work.put("a.pdf", b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n1 0 obj\n")
    assert client.read(path="a.pdf")["binary"]
    assert client.grep(pattern="obj")["files"] == []
    client.refused("binary", "edit", path="a.pdf", old_string="obj", new_string="x")


@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_naming_an_encoding_opens_text_with_a_stray_nul(client, work, bom):
    work.put("a.ts", bom + 'const SEP = "\0";\nold\n')
    assert 'encoding "utf-8"' in client.read(path="a.ts")["hint"]
    assert client.read(path="a.ts", encoding="utf-8")["content"] == 'const SEP = "\0";\nold\n'
    reply = client.edit(path="a.ts", old_string="old", new_string="new", encoding="utf-8", show_diff=True)
    assert "+new" in reply["diff"]
    assert work.text("a.ts") == bom + 'const SEP = "\0";\nnew\n'


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_naming_an_encoding_does_not_open_binary_data(client, work, encoding):
    work.put("a.bin", bytes(range(256)) * 4)
    assert "hint" not in client.read(path="a.bin", encoding=encoding)
    client.refused("binary", "write", path="a.bin", content="x", encoding=encoding)
