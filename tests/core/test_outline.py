import pytest

from editd.core.code.outline import MAX_BYTES, outline
from editd.protocol.errors import Refusal

CASES = {
    "a.py": (
        "@wrap\nclass A:\n    async def é(self):\n        def inner(): ...\n\x0c\ndef f():\n    pass\n",
        ["1-4 class A", "3-4 method A.é", "4-4 function A.é.inner", "6-7 function f"],
    ),
    "a.jsx": (
        "export class A {\n  m() {}\n  n = () => <p/>\n}\nconst f = () => {}\nexport const x = 1\n"
        "export default function () {}\n",
        ["1-4 class A", "2-2 method A.m", "3-3 method A.n", "5-5 function f", "6-6 variable x", "7-7 function default"],
    ),
    "a.ts": (
        "interface I { m(): void }\ntype T = 1\nenum E {}\nnamespace N {\n  export const f = <T>(x: T) => x\n}\n",
        ["1-1 interface I", "1-1 method I.m", "2-2 type T", "3-3 enum E", "4-6 namespace N", "5-5 function N.f"],
    ),
    "a.tsx": ("function App() {\n  return <p>hi</p>\n}\n", ["1-3 function App"]),
    "a.go": (
        "package a\ntype S[T any] struct{}\ntype N int\nfunc (s *S[T]) M() {\n}\nfunc F() {}\n",
        ["2-2 struct S", "3-3 type N", "4-5 method S.M", "6-6 function F"],
    ),
    "a.rs": (
        "struct S<T>(T);\nimpl<T> Show for S<T> {\n    fn show(&self) {}\n}\nmod m {\n    fn f() {}\n}\n",
        ["1-1 struct S", "2-4 impl Show for S", "3-3 method S.show", "5-7 module m", "6-6 function m.f"],
    ),
    "a.c": (
        "#define M(x) x\nstruct s { int a; };\ntypedef int (*cb)(int);\nint g(void);\nchar **f(struct s *p)\n{\n}\n",
        ["1-1 macro M", "2-2 struct s", "3-3 type cb", "4-4 prototype g", "5-7 function f"],
    ),
    "A.java": (
        "class A {\n  A() {}\n  void m() {}\n  record R(int x) {}\n}\n",
        ["1-5 class A", "2-2 constructor A.A", "3-3 method A.m", "4-4 record A.R"],
    ),
    "a.md": (
        "---\ntitle: x\n---\n# One #\n```sh\n# no\n```\n## C#\n- item\n---\nTwo\n===\n#no\n",
        ["4-10 h1 One", "8-10 h2 C#", "11-13 h1 Two"],
    ),
    "a.json": ('{\n"a": {\n"b": "}:"\n},\n// "c": 1\n"d":\n1\n}\n', ["2-4 key a", "6-7 key d"]),
    "a.toml": (
        'x = [\n[1],\n]\n[a.b] # c\ns = """\n[no]\n"""\n[[c]]\ny = "["\n',
        ["4-7 table a.b", "8-9 table c"],
    ),
}


def listed(name, text):
    return ["{line}-{end_line} {kind} {name}".format(**item) for item in outline(name, text.encode())]


@pytest.mark.parametrize("eol", ["\n", "\r\n"])
@pytest.mark.parametrize("name", CASES)
def test_definitions_and_their_lines(name, eol):
    text, expected = CASES[name]
    assert listed(name, text.replace("\n", eol)) == expected


@pytest.mark.parametrize("name", CASES)
def test_an_empty_file_has_an_empty_outline(name):
    assert listed(name, "") == []


def test_a_broken_file_shows_what_parses():
    assert listed("a.py", "def f():\n    pass\nx = = 1\ndef g():\n    pass\n") == ["1-2 function f", "4-5 function g"]


def test_a_long_file_is_outlined_to_its_end():
    assert listed("a.py", "def é():\n    return 'ü€'\n" * 5000)[-1] == "9999-10000 function é"


@pytest.mark.parametrize(
    ("name", "size", "words"),
    [("a.rb", 1, "no outline"), ("py", 1, "no outline"), ("a.py", MAX_BYTES + 1, "too large")],
)
def test_no_outline_is_a_refusal(name, size, words):
    with pytest.raises(Refusal, match=words):
        outline(name, b"x" * size)
