"""Patterns that are valid, but were probably written for another tool: why they find nothing, and what to write."""

import re

from editd.core.find import syntax
from editd.protocol import advice
from editd.protocol.errors import Refusal

_EXAMINED = 500
_SET_OPERATION = re.compile(r"\[.+(?:&&|--|~~)(?:\[(?!$)|\\[pPwWdD])")
_LINE_BREAK = re.compile(r"\n|(?<![\\^])\\n")
_LOOKS_LIKE_REGEX = re.compile(r"\\[^\\]|\.[*+]|\w\|\w|^\^|\$$")
# Each is looked for in the pattern, after its escaped backslashes have been taken out.
_CAUSES = (
    (r"\\\|", r"\| is a plain |, unlike in GNU grep. For alternatives write a|b, and group them with (a|b)."),
    (r"\\\{\d+,?\d*\\?\}|[\]*.]\\[+?]|\\[wds]\\[+?]", r"\+, \? and \{n\} are plain text. Repeat with +, ? and {n}."),
    (r"\\\([^)]*[.\]][*+]\\\)\\[*+?{]", r"\( and \) are plain text. Group with ( and )."),
    (r"\{,\d+\}", "{,n} is plain text. Write {0,n}."),
    (r"(?<!\[)\[:[a-z]+:\](?![^[]*\])", "A class such as [:digit:] needs two pairs of brackets: [[:digit:]]."),
    (r"(?<!\\)\[\^?\[(?!:)[^]]+\]\[", "Classes cannot be nested. Write [a-z0-9] for [[a-z][0-9]]."),
    (r"^/.+/[gimsu]{0,4}$", "Slashes around a pattern are plain text. Leave them out; (?i) ignores case."),
    (r"^\\[vcV]|\\\{-\}|\\z[se]", "Vim's syntax is not known here. Write the pattern as for ripgrep."),
    (r"\\<[/!?]|\\<.*[/\"']\\>", r"\< and \> are word boundaries. For the characters, write < and >."),
    (r"\\[Az]", r"\A and \z are the ends of the file. Those of a line are ^ and $."),
    (r"[\x08]", r"The pattern has a backspace. In JSON, a word boundary is written \\b."),
    (r"\r|\\r", r"CRLF is read as \n, so \r does not match at the end of a line."),
    (r"(?<![\\[])\$[\w{(]", f"$ matches the end of a line. {advice.ESCAPE}"),
    (r"\w\([\w ,.'\"=*&]*\)(?![*+?{])", f"A parenthesis makes a group. {advice.ESCAPE}"),
    (r"(?<!\\)\w\[[\w'\"]+\](?![*+?{\w])", f"A bracket makes a class of characters. {advice.ESCAPE}"),
)
_GLOB_CAUSES = (
    (r"[@+!?*]\(.*\)|\(.*\|.*\)", "Extended globs are not known. For choices write {a,b}."),
    (r"\\\.|^\^|\$$|(^|/)\.[*+][^./]", "This is a glob, not a regular expression. Write, say, **/*.py."),
    (r"\[\[:\w+:\]", "Named classes are not known in a glob. Write a range, such as [0-9]."),
    (r"\w\\[\w*]", "Folders are separated by /."),
    (r"\{\w+\.\.\w+\}", "Ranges in braces are not known. Write [1-3] or {1,2,3}."),
    (r"\*\*[^/*]", "** stands for folders only between slashes. Write, say, **/*.py."),
    (r"^[^{]*\.\w+[ ,|] ?\S*\*", "This is one glob. For several write {a,b}."),
)


def refuse_misread(tokens: list[str]) -> None:
    """Refuses what RE2 would accept, but take for something else than ripgrep does."""
    if any(_SET_OPERATION.match(token) for token in tokens):
        message = "The pattern is not valid (a class has &&, -- or ~~, which RE2 lacks). List the class's characters."
        raise Refusal("invalid_params", message)


def likely_cause(pattern: str, *, fixed: bool = False, multiline: bool = False) -> str | None:
    """Why a pattern may have matched nothing, going by how it is written."""
    pattern = pattern[:_EXAMINED]
    if not multiline and ("\n" in pattern if fixed else _LINE_BREAK.search(pattern)):
        return f"A match lies within one line. {advice.MULTILINE}"
    if fixed:
        is_regex = _LOOKS_LIKE_REGEX.search(pattern)
        return "The pattern was taken as plain text, but looks like a regular expression." if is_regex else None
    unescaped = pattern.replace("\\\\", "")
    if cause := _first_cause(_CAUSES, unescaped):
        return cause
    if re.search(r"\\\\[bdsw.(]", pattern):
        return r"\\ matches a backslash. If a class or an escape was meant, write one backslash."
    if multiline and re.search(r"(?<!\\)\.[*+]", unescaped) and not re.search(r"\(\?\w*s", unescaped):
        return "A dot does not match a line break. Start the pattern with (?s) if it should."
    if syntax.has_inner_boundary(syntax.tokens_of(pattern)):
        return r"Inside a pattern, \b, \< and \> may miss a match among letters that are not ASCII. Try \W there."
    return None


def likely_glob_cause(glob: str) -> str | None:
    return _first_cause(_GLOB_CAUSES, glob[:_EXAMINED])


def _first_cause(causes: tuple[tuple[str, str], ...], pattern: str) -> str | None:
    return next((cause for sign, cause in causes if re.search(sign, pattern)), None)
