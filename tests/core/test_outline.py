import pytest

from editd.core.code.outline import MAX_BYTES, definitions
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
    "b.rs": ("/// Doc.\n#[derive(A)]\n// why\n#[cfg(b)]\nstruct S;\n", ["2-5 struct S"]),
    "b.ts": ("@One\nexport class A {\n  @Two()\n  m() {}\n}\n", ["1-5 class A", "3-4 method A.m"]),
    "a.cpp": (
        "namespace n {\nclass MY_EXPORT A : B {\n  ~A();\n  int* f() const LOCKED_BY(m);\n  int (*field)();\n"
        "  operator int() { Lock held(m); }\n};\ntemplate <class T>\nT& C<T>::get() {}\n}\nTEST(Suite, Adds) {}\n",
        [
            *("1-10 namespace n", "2-7 class A", "3-3 prototype A.~A", "4-4 prototype A.f"),
            *("6-6 method A.operator int", "8-9 function C.get", "11-11 test Suite.Adds"),
        ],
    ),
    "a.h": ("class A {\n public:\n  void f() {}\n};\n", ["1-4 class A", "3-3 method A.f"]),
    "a.cs": (
        "namespace N.M {\n  [Serializable]\n  class A {\n    A() {}\n    int P { get; }\n    void F<T>() {}\n  }\n}\n",
        ["1-8 namespace N.M", "2-7 class A", "4-4 constructor A.A", "5-5 property A.P", "6-6 method A.F"],
    ),
    "a.rb": (
        "module M\n  class A::B < C\n    def self.make; end\n    def ok?\n    end\n  end\nend\n",
        ["1-7 module M", "2-6 class M.A.B", "3-3 method M.A.B.make", "4-5 method M.A.B.ok?"],
    ),
    "a.php": (
        "<p>\n<?php\nnamespace N;\nclass A {\n  #[Route]\n  function f() {}\n}\nfunction g() {}\n",
        ["4-7 class A", "5-6 method A.f", "8-8 function g"],
    ),
    "a.kt": (
        "class A {\n  @Test\n  fun f() {\n  }\n}\ninterface I\nfun String.g() = 1\n",
        ["1-5 class A", "2-4 method A.f", "6-6 interface I", "7-7 function g"],
    ),
    "b.kt": ("class A\ninternal constructor(a: Int) {\n  fun f() {}\n}\n", ["1-4 class A", "3-3 method A.f"]),
    "c.kt": (
        '@file:A\n@B(")")\n// why\n@C\nclass D {\n  @E val x = 1\n  fun e() {}\n}\n\n@Throws(F::class)\nfun f() {}\n',
        ["2-8 class D", "7-7 method D.e", "10-11 function f"],
    ),
    "B.java": ("class A {\n  @B\n\n  void m() {}\n}\n", ["1-5 class A", "2-4 method A.m"]),
    "b.rb": ("class A\n  X = 1\n  sig { void }\n  def m; end\nend\n", ["1-5 class A", "3-4 method A.m"]),
    "b.py": (
        "@overload\ndef f(a: int): ...\n# why\n@t.overload\ndef f(a: str): ...\n\n@a\ndef f(a): 0\ndef f(): ...\n",
        ["1-8 function f", "9-9 function f"],
    ),
    "c.ts": (
        "export function f(a: 1): 1;\n/** Two. */\nexport function f(a: 2): 2;\nexport function f(a) {}\n"
        "class A {\n  m(): void;\n  @B m() {}\n}\ninterface I {\n  get x(): 1\n  set x(a)\n}\n",
        [
            *("1-4 function f", "5-8 class A", "6-7 method A.m"),
            *("9-12 interface I", "10-10 method I.x", "11-11 method I.x"),
        ],
    ),
    "b.cs": (
        "class A {\n#if X\n  void F() {}\n#elif Y\n#if Z\n  void G() {}\n#else\n  void H() {}\n#endif\n#else\n"
        "  void F() {}\n#endif\n#if X\n  [B]\n#endif\n  void I() {}\n}\n",
        ["1-17 class A", "3-3 method A.F", "6-6 method A.G", "8-8 method A.H", "11-11 method A.F", "13-16 method A.I"],
    ),
    "b.c": (
        "#if 0\nint f() {}\n#elif A\nint f() {}\n#else\nint f() {}\n#endif\n",
        [f"{n}-{n} function f" for n in (2, 4, 6)],
    ),
    "b.cpp": (
        "class A {\n#ifdef B\n  void f() {}\n#else\n  void f() {}\n#endif\n};\n",
        ["1-7 class A", "3-3 method A.f", "5-5 method A.f"],
    ),
    "c.rs": (
        "cfg_if::cfg_if! {\n  if #[cfg(a)] {\n    fn f() {}\n  } else {\n    fn f() {}\n  }\n}\n"
        "impl S {\n  cfg_net! {\n    fn g() {}\n  }\n}\n",
        ["3-3 function f", "5-5 function f", "8-12 impl S", "10-10 method S.g"],
    ),
    "c.yml": ("a: [::1, b]\nc: 1\n", ["1-1 key a", "2-2 key c"]),
    "deploy.sh": ("f() {\n  :\n}\nfunction g-h {\n  :\n}\n", ["1-3 function f", "4-6 function g-h"]),
    "a.lua": (
        "function M.f() end\nfunction M:g()\nend\nlocal h = function() end\n",
        ["1-1 function M.f", "2-3 method M.g", "4-4 function h"],
    ),
    "a.yml": (
        "é: ü\n\n# Jobs.\njobs:\n  'test':\n    run: |\n      a: b\n\n  # Next.\n  lint: [a,\n    b]\nend:\n",
        ["1-1 key é", "4-11 key jobs", "5-7 key jobs.test", "10-11 key jobs.lint", "12-12 key end"],
    ),
    "b.yml": (
        "a: !Ref x\n---\n-\n  name: Set up\n- 2\n",
        ["1-1 document document 1", "1-1 key a", "3-5 document document 2", "3-4 entry Set up", "4-4 key Set up.name"],
    ),
    "a.ipynb": (
        '{"cells": [\n{"cell_type": "code",\n"outputs": [{"source": "no"}],\n"source": [\n"\\n",\n"f(\\"a\\")\\n",\n'
        '"g()"\n]\n},\n{"source": "", "cell_type": "markdown"}\n]}\n',
        ['4-8 code cell 1: f("a")', "10-10 markdown cell 2"],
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
    return [f"{item.line}-{item.end_line} {item.kind} {item.name}" for item in definitions(name, text.encode())]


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
    [("a.hs", 1, "no outline"), ("py", 1, "no outline"), ("a.py", MAX_BYTES + 1, "too large")],
)
def test_no_outline_is_a_refusal(name, size, words):
    with pytest.raises(Refusal, match=words):
        definitions(name, b"x" * size)


def test_a_script_with_no_extension_is_known_by_its_interpreter():
    assert listed("bin/deploy", "#!/usr/bin/env python3.12\ndef f(): ...\n") == ["2-2 function f"]
    assert listed("v1.0/deploy", "#!/bin/sh -e\nf() { :; }\n") == ["2-2 function f"]


@pytest.mark.parametrize(
    ("text", "words"), [("a: 1\nb: [2\n", "line 2 is not YAML"), ("[" * 500_000, "too deep")], ids=len
)
def test_yaml_that_cannot_be_read_is_not_outlined_in_part(text, words):
    with pytest.raises(Refusal, match=words):
        definitions("a.yaml", text.encode())
