"""Whatever spares grep a file, be it a signature, ripgrep or a look at the bare bytes, must not hide a match."""

import codecs
import random
import re

import pytest

from editd.core.find import clues, grep, trigrams
from editd.core.find.pattern import Pattern
from editd.core.text.version import Version
from editd.protocol.errors import Refusal
from editd.system.ripgrep import Ripgrep
from support import ripgrep

LETTERS = ["ab", "abk", "ks", "a", "B"]
REPEATS = ["*", "+", "?", "{2}", "{0}", "{1,2}", "{2,}", "{02}", "{0,1}", "{,2}", "|"]
PIECES = [
    *LETTERS,
    *["s", "1", "12", "é", "É", "中", "\N{KELVIN SIGN}", " ", "-", "\n", "}", "{", ",", r"\.", r"\x61", r"\n", r"\r"],
    *["[ab]", "[0-9]", "[^a]", "[A-K]", "[[:^alpha:]]", r"[^\W]", r"[\s\S]", r"\w", r"\W", r"\d", r"\s", r"\S", "."],
    *[r"\pL", r"\xe9", r"\b", r"\B", r"\<", r"\>", "^", "^", "$", "$", r"\A", r"\z", "(?i)", r"\Qa.\E", r"\Q2\E"],
    *REPEATS,
]
OPENERS = ["(", "(?:", "(?i:", "(?-i:", "(?s:", "(?-m:", "(?P<n>"]
TEXT = ["ab", "abk", "ks", "a", "b", "B", "AB", "k", "s", "1", "12", "é", "É", "中", " ", "-", "\n", "\n", ".", "{02}"]
TEXT += ["\N{KELVIN SIGN}", "\N{LATIN SMALL LETTER LONG S}", "\N{ARABIC-INDIC DIGIT THREE}", "\N{NO-BREAK SPACE}", "\t"]
TEXT += ["\r", "\v", "\N{ZERO WIDTH NO-BREAK SPACE}"]
FORMS = [
    *[str.encode] * 8,
    lambda text: text.replace("\n", "\r\n").encode(),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: text.encode("utf-8-sig"),
    lambda text: codecs.BOM_UTF8 + text.encode("latin-1", "ignore"),
    lambda text: text.encode("utf-16"),
    lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    lambda text: text.encode("utf-32"),
    lambda text: text.encode("utf-16-le"),
    lambda text: f"# coding: latin-1\n{text}".encode("latin-1", "ignore"),
    lambda text: f"# coding: gb18030\n{text}".encode("gb18030"),
    lambda text: ("_\n" * 5000 + text.replace(" ", "\0") + "\0").encode(),
    lambda text: ("_" * 70_000 + "\n\0" + text).encode(),
]


def generated(chance, depth=2):
    def piece():
        if depth and chance.random() < 0.15:
            return chance.choice(OPENERS) + generated(chance, depth - 1) + ")"
        return chance.choice(chance.choice([LETTERS, PIECES, PIECES]) if chance.random() < 0.8 else REPEATS)

    return "".join(piece() for _ in range(chance.randint(1, 4)))


def passing(pattern, signatures):
    needs = list(map(trigrams.needed_bits, pattern.clues))
    return {key for key, known in signatures.items() if any(not known.absent & bits[known.order] for bits in needs)}


class Files:
    """Each filter's verdict on some files. Each is given only the files that a search would give it."""

    def __init__(self, folder, contents, configured=None):
        self.folder, self.program = str(folder), ripgrep.program()
        self.data = {f"{folder}/{number}": data for number, data in enumerate(contents)}
        for number, data in enumerate(contents):
            (folder / str(number)).write_bytes(data)
        self.bodies = {real: grep.searchable(Version(data), lambda: configured) for real, data in self.data.items()}
        self.signatures = {real: trigrams.sign(data) for real, data in self.data.items() if clues.apply_to(data)}
        self.spared = dict.fromkeys(["signature", "bytes", "names", "walk"], 0)

    def check(self, pattern, matching, case):
        verdicts = {
            "signature": self.signatures.keys() - passing(pattern, self.signatures),
            "bytes": {r for r, data in self.data.items() if grep.is_own_body(data) and not pattern.occurs_in(data)},
        }
        if pattern.superset:
            searcher = Ripgrep(self.program, pattern.superset)
            verdicts["names"] = searcher.clear_files(list(self.signatures), 1)
            verdicts["walk"] = searcher.clear_folder(self.folder, 1 << 20)
        for name, spared in verdicts.items():
            assert spared <= self.data.keys()
            assert not [self.data[real][-200:] for real in spared & matching], (name, case)
            self.spared[name] += len(spared)


@pytest.mark.parametrize("seed", range(2))
def test_no_filter_hides_a_match_in_any_form_of_text(seed, tmp_path):
    chance = random.Random(seed)
    texts = ["".join(chance.choices(TEXT, k=chance.randint(0, 12))) for _ in range(100)]
    files = Files(tmp_path, [chance.choice(FORMS)(text) for text in texts], "utf-16le")
    matched = 0
    for _ in range(120):
        source = generated(chance)
        options = {name: chance.random() < 0.2 for name in ("fixed", "word", "multiline")}
        options["case_sensitive"] = chance.random() < 0.7
        try:
            pattern = Pattern(source, **options)
        except Refusal:
            continue
        matching = {real for real, body in files.bodies.items() if body and pattern.occurs_in(body)}
        files.check(pattern, matching, (source, options))
        matched += len(matching)
    assert matched > 300 and min(files.spared.values()) > 300


@pytest.mark.parametrize("seed", range(3))
def test_no_filter_hides_words_that_share_letters_on_lines_of_any_length(seed, tmp_path):
    chance = random.Random(seed)

    def word():
        return "".join(chance.choices("iifI_", k=chance.randint(1, 4)))

    def line():
        return "".join(word() + " " * chance.choice([0, 1, chance.randrange(70)]) for _ in range(chance.randrange(5)))

    files = Files(tmp_path, ["\n".join(line() for _ in range(chance.randint(1, 6))).encode() for _ in range(60)])
    for _ in range(30):
        first = word()
        source = first + chance.choice([".*", ".+", r"[ \t]+", " *", "|", ""]) + chance.choice([first, word()])
        flags = chance.choice([re.NOFLAG, re.IGNORECASE])
        plain, pattern = re.compile(source.encode(), flags), Pattern(source, case_sensitive=not flags)
        for data in files.data.values():
            expected = [number for number, text in enumerate(data.split(b"\n")) if plain.search(text)]
            assert [data.count(b"\n", 0, at) for at in pattern.in_lines(data)[1]] == expected, (source, flags)
        files.check(pattern, {real for real, data in files.data.items() if plain.search(data)}, (source, flags))
    assert min(files.spared.values()) > 50


@pytest.mark.parametrize(
    ("source", "options", "data"),
    [
        (r"a{\Q2\E}b", {}, b"aab"),
        ("ab+(?i)?c", {}, b"ac"),
        ("(?-i:[^a])", {"case_sensitive": False}, b"A"),
        ("kiss", {"case_sensitive": False}, "\N{KELVIN SIGN}i\N{LATIN SMALL LETTER LONG S}s".encode()),
        ("^b$", {}, b"a\rb\rc"),
        ("^a$", {}, codecs.BOM_UTF8 + b"a\r\n"),
        (r"a\nb", {"multiline": True}, b"a\r\nb"),
        (r"a\nb", {"multiline": True}, b"a\rb"),
        ("(?s)a.b", {"multiline": True}, b"a\r\nb"),
        ("a.b", {}, b"_\n" * 50_000 + b"a\0b"),
        (r"\x{feff}a", {}, codecs.BOM_UTF8 * 2 + b"a"),
        ("^.a", {}, "\ufeffa".encode("utf-16")),
        ("a?", {}, codecs.BOM_UTF8 * 2),
        ("--version", {}, b"--version"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_filter_hides_a_match_that_is_easy_to_overlook(source, options, data, tmp_path):
    files, pattern = Files(tmp_path, [data]), Pattern(source, **options)
    assert all(map(pattern.occurs_in, files.bodies.values()))
    files.check(pattern, set(files.data), source)


@pytest.mark.parametrize("at", range((1 << 16) - 4, (1 << 16) + 2))
def test_a_signature_has_the_trigrams_between_its_steps(at):
    signatures = {"one": trigrams.sign(b" " * at + b"xyz")}
    assert passing(Pattern("xyz"), signatures)
    assert not passing(Pattern("something_else"), signatures)


@pytest.mark.parametrize("data", [b"a\0b", "ab".encode("utf-16"), b"caf\xe9", b"%PDF-1.4"])
def test_clues_do_not_apply_to_what_needs_decoding(data):
    assert not clues.apply_to(data)
