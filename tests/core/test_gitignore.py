import random

import pytest

from editd.core.find.gitignore import IgnoreRules

PIECES = [
    *(
        "a",
        "a",
        "B",
        "1",
        "é",
        "/",
        "/",
        "*",
        "?",
        "/**/",
        "/**",
        "!",
        "#",
        " ",
        "\\ ",
        "\\",
        "\\*",
        "-",
        "[",
        "]",
        "\r",
    ),
    *("[a1]", "[!a]", "[^a-z]", "[]a]", "[a-]", "[z-a]", "[\\]]", "[/]", "[[:digit:]]", "[![:upper:]-]", "[[:no:]]"),
]
FOLDERS = ["", "a/", "B/", "a/a/", "a/1/", "a/a/a/"]
FILES = ["aa", "a1", "11", "é", "*", "a ", " ", "!", "#", "-", "]", "[", "z", "a\r"]


@pytest.mark.parametrize("seed", range(2))
def test_each_pattern_ignores_what_it_does_for_git(work, seed):
    chance = random.Random(seed)
    work.git("init")
    entries = {folder[:-1]: True for folder in FOLDERS[1:]} | {a + b: False for a in FOLDERS for b in FILES}
    for name in (name for name, is_folder in entries.items() if not is_folder):
        work.put(name, "")
    for _ in range(150):
        text = chance.choice(["", "", "**/", "*\n!*/\n!"]) + "".join(chance.choices(PIECES, k=chance.randint(1, 3)))
        work.put(".git/info/exclude", text + "\n")
        rules = IgnoreRules(text.encode())
        ignored = {name for name, is_folder in entries.items() if rules.verdict(name.encode(), is_folder)}
        kept = [a + b for a in FOLDERS for b in FILES if not any(f"{a}{b}/".startswith(f"{c}/") for c in ignored)]
        assert sorted(kept) == work.git("ls-files", "-oz", "--exclude-standard").decode().split("\0")[:-1], repr(text)
