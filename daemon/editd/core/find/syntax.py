r"""Rewrites a pattern from ripgrep's dialect for RE2.

The two differ mainly in that ripgrep's `\w`, `\d`, `\s` and word boundaries know Unicode. Unicode classes make a large
program, so a pattern has several forms, and the costly one runs only on text that is not ASCII.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain, pairwise

BOUNDARY, NO_BOUNDARY = r"\b", r"\B"
WORD_START, WORD_END = r"\b{start}", r"\b{end}"
NO_WORD_BEFORE, NO_WORD_AFTER = r"\b{start-half}", r"\b{end-half}"
ASSERTIONS = (BOUNDARY, NO_BOUNDARY, WORD_START, WORD_END, NO_WORD_BEFORE, NO_WORD_AFTER)
_NEAREST_IN_RE2 = {WORD_START: BOUNDARY, WORD_END: BOUNDARY, NO_WORD_BEFORE: "(?:)", NO_WORD_AFTER: "(?:)"}
OTHER_CASES_OF_ASCII = {"k": "\N{KELVIN SIGN}".encode(), "s": "\N{LATIN SMALL LETTER LONG S}".encode()}

_ESCAPE = (
    r"\\(?:b\{(?:start|end)(?:-half)?\}|[pPxuU]\{[^}]*\}|[pP].|x\w\w|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-7]{1,3}|.)"
)
_CLASS = r"\[\^?+\]?+(?:\[:\^?\w+:\]|\\.|[^]])*+\]?"
_OPENER = r"\(\?(?:P?<\w+>|[a-zA-Z-]*[:)])"
_TOKEN = re.compile(rf"\\Q.*?(?:\\E|\Z)|{_ESCAPE}|{_CLASS}|{_OPENER}|\{{[0-9]+,?[0-9]*\}}|.", re.DOTALL)
_FLAGS = re.compile(r"\(\?[a-zA-Z-]*[:)]")
_ESCAPES = re.compile(_ESCAPE, re.DOTALL)
# A token that matches only word characters, and one that matches only those of ASCII.
_WORD_TOKEN = re.compile(r"\w|\\[wd]|\[(?:[a-z]-[a-z]|[A-Z]-[A-Z]|[0-9]-[0-9]|\\[wd]|\w)++\]")
_ASCII_WORD_TOKEN = re.compile(r"\w|\[(?:[a-z]-[a-z]|[A-Z]-[A-Z]|\d-\d|\w)++\]", re.ASCII)
_MAX_DEPTH, _MAX_NEIGHBOURS = 4, 300  # How far the neighbours of an assertion are examined, in groups and in tokens.
_RENAMED = {r"\<": WORD_START, r"\>": WORD_END}

_WORD = r"\pL\pM\p{Nd}\p{Nl}\x{200c}\x{200d}\p{Pc}"
# What stands for each class between brackets. None ends in one character, which a following "-" would make a range.
_UNICODE = {
    r"\w": _WORD,
    r"\W": r"\p{No}\p{Pd}\p{Ps}\p{Pe}\p{Pi}\p{Pf}\p{Po}\pS\pZ\pC",
    r"\d": r"\p{Nd}",
    r"\D": r"\P{Nd}",
    r"\s": r"\x85\pZ\s",
    r"\S": r"\x00-\x08\x0b\x0e-\x1f!-\x84\x86-\x9f\xa1-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}"
    r"\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{10ffff}",
}


def escape(text: str) -> str:
    return re.sub(r"[\\.^$*+?()[\]{}|]", r"\\\g<0>", text)


def tokens_of(pattern: str) -> list[str]:
    """Each character, escape, class, opening of a group and operator, in one spelling."""
    tokens: list[str] = []
    for token in _TOKEN.findall(pattern):
        if token.startswith(r"\Q"):
            tokens += map(escape, token[2:].removesuffix(r"\E"))
        else:
            tokens.append(_RENAMED.get(token) or _ESCAPES.sub(_code_point, token))
    return tokens


def depth_change(token: str) -> int:
    return (token[0] == "(") - (token[0] in "()" and token[-1] == ")")


def is_repeat(token: str) -> bool:
    return token in ("*", "+", "?") or (token[0] == "{" and len(token) > 1)


def has_flag(tokens: list[str], letter: str) -> bool:
    """Whether a flag is set or cleared anywhere."""
    return any(letter in token for token in tokens if _FLAGS.fullmatch(token))


def is_read_by_tokens(tokens: list[str]) -> bool:
    r"""Whether RE2 parts the pattern as the tokens do. It does not in `a{\Q2\E}`, or at the repeat in `a(?i)*`."""
    has_stray_repeat = any(one[0] == "(" and is_repeat(other) for one, other in pairwise(tokens))
    return not has_stray_repeat and tokens_of("".join(tokens)) == tokens


def choices(tokens: list[str]) -> list[list[list[str]]]:
    """The alternatives, each as its items. An item is one token, or all those of a group."""
    found: list[list[list[str]]] = [[]]
    depth = 0
    for token in tokens:
        if depth:
            found[-1][-1].append(token)
        elif token == "|":
            found.append([])
        else:
            found[-1].append([token])
        depth += depth_change(token)
    return found


def as_word(tokens: list[str]) -> list[str]:
    """A pattern whose matches have no word character on either side, as with `rg -w`."""
    found, depth = [NO_WORD_BEFORE], 0
    for token in tokens:
        depth += depth_change(token)
        found += [NO_WORD_AFTER, "|", NO_WORD_BEFORE] if token == "|" and not depth else [token]
    return [*found, NO_WORD_AFTER]


def simplified(tokens: list[str]) -> list[str]:
    r"""Puts `\b`, which RE2 has, for each other assertion that means the same beside a word character."""

    def is_boundary(at: int) -> bool:
        return tokens[at] in _NEAREST_IN_RE2 and any(
            _forbids_word(tokens, at, side) and _is_beside(tokens, at, side, _WORD_TOKEN) for side in (1, -1)
        )

    return [BOUNDARY if is_boundary(at) else token for at, token in enumerate(tokens)]


def with_neighbours(tokens: list[str]) -> list[str]:
    """Where an assertion at an end forbids a word character outside, this pattern takes that character instead."""
    found: list[str] = []
    for items in choices(tokens):
        choice = list(chain(*items))
        if choice and _forbids_word(choice, len(choice) - 1, -1):
            choice[-1:] = tokens_of(r"(?m:$|\W)")
        if choice and _forbids_word(choice, 0, 1):
            choice[:1] = tokens_of(r"(?m:^|\W)")
        found += [*choice, "|"]
    return found[:-1]


def implies_ascii_boundary(tokens: list[str], at: int) -> bool:
    r"""Whether RE2's `\b` holds wherever this assertion does, even in text that is not ASCII."""
    return tokens[at] == BOUNDARY and any(_is_beside(tokens, at, side, _ASCII_WORD_TOKEN) for side in (1, -1))


def starts_with(tokens: list[str], wanted: re.Pattern[str]) -> bool:
    """Whether every match is sure to have a first character, and a `wanted` token to take it."""
    return all(_begins_with(items, 1, wanted, _MAX_DEPTH) for items in choices([one for one in tokens if one != "^"]))


def depends_on_unicode(token: str) -> bool:
    if token[0] != "[":
        return token in _UNICODE or token in ASSERTIONS
    classes = {found for found in _ESCAPES.findall(token) if found in _UNICODE}
    return bool(classes) and not any(found.swapcase() in classes for found in classes)  # [\s\S] is anything anyway.


def has_inner_boundary(tokens: list[str]) -> bool:
    """Whether a word boundary has some of the pattern on both of its sides."""
    return not set(_after_text(tokens, 1)).isdisjoint(len(tokens) - 1 - at for at in _after_text(tokens[::-1], -1))


def for_ascii(tokens: list[str]) -> str:
    r"""The pattern for ASCII text. It is exact if its only assertions are `\b` and `\B`."""
    return "".join(_NEAREST_IN_RE2.get(token, token) for token in tokens)


def for_unicode(tokens: list[str], assertion: Callable[[int], str], *, widens: bool = True) -> str:
    """The pattern with Unicode classes if it `widens`, and with what `assertion` gives for the index of each one."""
    return "".join(
        assertion(at) if token in ASSERTIONS else _widened(token) if widens and depends_on_unicode(token) else token
        for at, token in enumerate(tokens)
    )


def _code_point(escaped: re.Match[str]) -> str:
    text = escaped[0]
    return rf"\x{{{text[2:].strip('{}')}}}" if text[1] in "uU" and len(text) > 2 else text


def _widened(token: str) -> str:
    if token in (r"\W", r"\S"):
        return f"[^{_UNICODE[token.lower()]}]"
    inside = _ESCAPES.sub(lambda found: _UNICODE.get(found[0], found[0]), token)
    return inside if token[0] == "[" else f"[{inside}]"


def _forbids_word(tokens: list[str], at: int, side: int) -> bool:
    """Whether `tokens[at]` allows no word character before it, or with a `side` of -1 after it."""
    if tokens[at] == BOUNDARY:
        return _is_beside(tokens, at, side, _WORD_TOKEN)
    return tokens[at] in ((WORD_START, NO_WORD_BEFORE) if side > 0 else (WORD_END, NO_WORD_AFTER))


def _is_beside(tokens: list[str], at: int, side: int, wanted: re.Pattern[str]) -> bool:
    """Whether a `wanted` token is sure to take the character after `tokens[at]`, or with a `side` of -1 before it."""
    sequence, depth = list[str](), 0
    for index in range(at + side, len(tokens) if side > 0 else -1, side):
        token = tokens[index]
        has_enough = len(sequence) > 8 and not is_repeat(token)
        if not depth and (has_enough or token == "|" or depth_change(token) == -side):
            break
        if len(sequence) == _MAX_NEIGHBOURS:
            return False
        depth += depth_change(token) * side
        sequence.append(token)
    return all(_begins_with(items, side, wanted, _MAX_DEPTH) for items in choices(sequence[::side]))


def _begins_with(items: list[list[str]], side: int, wanted: re.Pattern[str], depth: int) -> bool:
    """If `side` is -1, whether they end with it."""
    for item, following in list(pairwise([*items, ["end"]]))[::side]:
        if is_repeat(item[0]) or item[0] in ASSERTIONS:
            continue
        if len(item) > 1:
            fits = depth > 0 and all(_begins_with(inner, side, wanted, depth - 1) for inner in choices(item[1:-1]))
        else:
            fits = wanted.fullmatch(item[0]) is not None
        if not (fits and following[0].startswith(("*", "?", "{0"))):
            return fits
    return False


def _after_text(tokens: list[str], opens: int) -> Iterator[int]:
    """The indexes of the assertions that follow something which takes text. `opens` is -1 for reversed tokens."""
    has_text = [False]  # At the start of each open group, and then at the current place.
    for at, token in enumerate(tokens):
        change = depth_change(token) * opens
        if token in ASSERTIONS:
            yield from [at] * has_text[-1]
        elif change > 0:
            has_text.append(has_text[-1])
        elif token == "|":
            has_text[-1] = len(has_text) > 1 and has_text[-2]
        elif change < 0:
            has_text[-2:] = [True]
        elif token[0] not in "(^$":
            has_text[-1] = True
