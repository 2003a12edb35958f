import random
import re

import pytest

from editd.core.find import clues, trigrams
from editd.core.find.pattern import Pattern
from editd.protocol.errors import Refusal

PIECES = [
    *["ab", "abk", "ks", "a", "B", "s", "1", "12", "é", "É", " ", "-", "\n", "}", "{", ",", r"\.", r"\x61", r"\n"],
    *["[ab]", "[0-9]", "[^a]", "[A-K]", r"\w", r"\d", r"\s", ".", r"\b", "^", "$", "(?i)", r"\Qa.\E", r"\Q2\E"],
    *["*", "+", "?", "{2}", "{0}", "{1,2}", "{2,}", "{02}", "{0,1}", "{,2}", "|"],
]
TEXT = ["ab", "abk", "ks", "a", "b", "B", "AB", "k", "s", "1", "12", "é", "É", " ", "-", "\n", "\r\n", ".", "{02}"]
TEXT += ["\N{KELVIN SIGN}", "\N{LATIN SMALL LETTER LONG S}", "\N{ARABIC-INDIC DIGIT THREE}", "\N{NO-BREAK SPACE}", "\t"]


def generated(chance, depth=2):
    def piece():
        if depth and chance.random() < 0.15:
            return chance.choice(["(", "(?:", "(?i:", "(?-i:", "(?P<n>"]) + generated(chance, depth - 1) + ")"
        return chance.choice(PIECES[: chance.choice([5, len(PIECES)])] if chance.random() < 0.8 else PIECES[-11:])

    return "".join(piece() for _ in range(chance.randint(1, 4)))


def passes_signature(pattern, signature):
    return any(not signature.absent & trigrams.needed_bits(runs)[signature.order] for runs in pattern.clues.choices)


def matching_lines(pattern, texts):
    return [(index, text.count(b"\n", 0, at)) for index, text, places in pattern.among(texts) for at in places]


@pytest.mark.parametrize("seed", range(3))
def test_no_filter_hides_a_match(seed):
    chance = random.Random(seed)
    texts = ["".join(chance.choices(TEXT, k=chance.randint(0, 14))).encode() for _ in range(80)]
    signatures = [trigrams.sign(text) if clues.apply_to(text) else trigrams.ANYTHING for text in texts]
    matched = ruled_out = 0
    for _ in range(400):
        source = generated(chance)
        options = {name: chance.random() < 0.2 for name in ("fixed", "word", "multiline")}
        try:
            pattern = Pattern(source, case_sensitive=chance.random() < 0.7, **options)
        except Refusal:
            continue
        if not (spotter := pattern.spotter):
            continue
        found = matching_lines(pattern, texts)
        pattern.spotter = None
        assert found == matching_lines(pattern, texts), (source, options)
        for index, _ in found:
            assert spotter.may_match(texts[index]) and passes_signature(pattern, signatures[index]), (source, options)
        matched += len(found)
        ruled_out += sum(not spotter.may_match(text) for text in texts)
    assert matched > 500 and ruled_out > 500


@pytest.mark.parametrize("at", range((1 << 16) - 4, (1 << 16) + 2))
def test_a_signature_has_the_trigrams_between_its_steps(at):
    signature = trigrams.sign(b" " * at + b"xyz")
    assert passes_signature(Pattern("xyz"), signature)
    assert not passes_signature(Pattern("something_else"), signature)


@pytest.mark.parametrize("data", [b"a\0b", "ab".encode("utf-16"), b"caf\xe9", b"%PDF-1.4"])
def test_clues_do_not_apply_to_what_needs_decoding(data):
    assert not clues.apply_to(data)


@pytest.mark.parametrize("seed", range(3))
def test_no_filter_hides_words_that_share_letters_on_lines_of_any_length(seed):
    chance = random.Random(seed)

    def word():
        return "".join(chance.choices("iifI_", k=chance.randint(1, 4)))

    def line():
        return "".join(word() + " " * chance.choice([0, 1, chance.randrange(70)]) for _ in range(chance.randrange(5)))

    texts = ["\n".join(line() for _ in range(chance.randint(1, 6))).encode() for _ in range(60)]
    signatures = list(map(trigrams.sign, texts))
    for _ in range(60):
        first = word()
        source = first + chance.choice([".*", ".+", r"\s+", " *", "|", ""]) + chance.choice([first, word()])
        flags = chance.choice([re.NOFLAG, re.IGNORECASE])
        plain, pattern = re.compile(source.encode(), flags), Pattern(source, case_sensitive=not flags)
        lines = ((index, *line) for index, text in enumerate(texts) for line in enumerate(text.split(b"\n")))
        expected = [(index, number) for index, number, line in lines if plain.search(line)]
        assert matching_lines(pattern, texts) == expected, (source, flags)
        assert all(passes_signature(pattern, signatures[index]) for index, _ in expected), (source, flags)
