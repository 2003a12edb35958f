import re

import pytest

from editd.core.code.prose import in_code, is_code_file


def test_only_known_kinds_of_file_are_not_code():
    code = "a.py a.vue a.cob bin/deploy .eslintrc.js page.html a.sql n.ipynb"
    others = "README.md LICENSE-MIT .gitignore .env.local Dockerfile Dockerfile.dev go.sum a/b.JSON logo.png py.typed"
    assert [name for name in f"{code} {others}".split() if is_code_file(name)] == code.split()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", 'w1 = f"w {w1}" + "w"  # w\n'),
        ("a.tsx", "/* w */ w1(`w ${w1}`, 'w', /w/, <b>w</b>)\n"),
        ("a.go", 'package a\n\n// w\nvar _ = w1(`w`, "w")\n'),
        ("a.rs", '/// w\nfn w1() { r"w"; "w"; /* w */ }\n'),
        ("a.c", '#include <w.h>\n#define A w1\nchar *w1 = "w"; // w\n'),
        ("a.vue", "<b>{{ w1 }}</b>\n"),
    ],
)
def test_comments_and_strings_are_not_code(name, text):
    def offsets(pattern):
        return [match.start() for match in re.finditer(pattern, text)]

    assert in_code(name, text.encode(), offsets("w")) == offsets("w1")
