"""A change that repeats an import or a definition is named, and one that only looks so is not."""

import pytest

from editd.core.code.duplicates import added_by


def found(extension, text):
    """The change adds what is between « and »."""
    above, rest = text.split("«")
    added, below = rest.split("»")
    return added_by(f"a.{extension}", (above + below).encode(), (above + added + below).encode())


@pytest.mark.parametrize(
    ("extension", "text"),
    [
        ("py", "import os, re\n«import re\n»"),
        ("py", "from a import (\n    b,\n    c,\n«    b,\n»)\n"),
        ("py", "«def f(a): pass\n»def g(): f()\ndef f(): pass\n"),
        ("py", "class A:\n    @property\n    def f(a): pass\n«    def f(a): pass\n»"),
        ("py", "class A: pass\n«class A: pass\n»"),
        ("ts", "import { a, b } from 'c'\n«import { b } from \"c\";\n»"),
        ("ts", "import {\n  a,\n  b,\n«  a,\n»} from 'c'\n"),
        ("ts", "export function f() {}\n«const f = () => 1\n»"),
        ("ts", "class A {\n  m() {}\n«  async m(a: 1) {}\n»}\n"),
        ("ts", "type A = 1\n«type A = 2\n»"),
        ("ts", "let a = 1\n«export const a = 3\n»"),
        ("ts", "export { a } from 'b'\n«export { c, a } from 'b'\n»"),
        ("go", "package a\nconst Most = 1\n«var Most = 2\n»"),
        ("js", "const a = require('a')\n«const a = require('a')\n»"),
        ("js", "import 'a'\n«import 'a'\n»"),
        ("go", 'package a\nimport (\n\t"b"\n\t"c"\n«\t"b"\n»)\n'),
        ("go", "package a\nfunc (s S) F() {}\n«func (t *S) F(a int) {}\n»"),
        ("rs", "use a::{b, c::d};\n«use a::c::d;\n»"),
        ("rs", "impl S {\n    fn f() {}\n«    pub fn f(a: u8) {}\n»}\n"),
        ("c", "#ifndef A\n#define A\n#include <a.h>\n«#include <a.h>\n»#endif\n"),
        ("c", "int f(void) {\n}\n«static char *f(int a) {\n}\n»"),
        ("cpp", "void A::f(int& a) {}\n«void A::f(int& b) {}\n»"),
        ("cs", "using A.B;\n«using A.B;\n»"),
        ("cs", "class A {\n  int F(int a) => 1;\n«  public void F(int b) {}\n»}\n"),
        ("cs", "class A {\n  int P { get; }\n«  int P { get; set; }\n»}\n"),
        ("java", "import a.B;\n«import a.B;\n»"),
        ("java", "class A {\n  void f(int a) {}\n«  public int f(int b) { return g(b); }\n»}\n"),
        ("java", "interface A {\n  void f();\n«  void f();\n»}\n"),
        ("kt", "import a.B\n«import a.B\n»"),
        ("kt", "@A(1)\nfun f(a: Int) {}\n«fun f(b: Int) {}\n»"),
        ("rb", "require 'a'\n«require \"a\"\n»"),
        ("rb", "class A\n  def f; end\n«  def f(a); end\n»end\n"),
        ("php", "<?php\nuse A\\{B, C};\n«use A\\C;\n»"),
        ("php", "<?php\nclass A {\n  function f() {}\n«  public function f($a) {}\n»}\n"),
        ("sh", "f() {\n  :\n}\n«f() {\n  :\n}\n»"),
        ("lua", "local a = require('a')\n«local a = require('a')\n»"),
        ("lua", "function M.f() end\n«function M.f(a) end\n»"),
    ],
)
def test_the_new_line_is_quoted(extension, text):
    (clause,) = found(extension, text)
    assert f"`{text.split('«')[1].splitlines()[0].strip()}`" in clause


@pytest.mark.parametrize(
    ("extension", "text"),
    [
        ("py", "import re\nimport re\n«import os\n»"),
        ("py", "import os\n«import os.path\nimport os as o\ndef f():\n    import os\n»"),
        ("py", "try:\n    import a\nexcept E:\n    pass\n«    import a\n»"),
        ("py", "if a:\n    def f(): pass\n«else:\n    def f(): pass\n»"),
        ("py", "«@overload\ndef f(a: int): ...\n@overload\ndef f(a: str): ...\n»def f(a): pass\n"),
        ("py", "class A:\n    @property\n    def f(a): pass\n«    @f.setter\n    def f(a, b): pass\n»"),
        ("py", "@f.register\ndef _(a): pass\n«@f.register\ndef _(b): pass\n»"),
        ("py", "def f(): pass\nuse(f)\n«def f(): pass\n»"),
        ("py", "class A:\n    def f(a): pass\n«class B:\n    def f(a): pass\n»"),
        ("py", 'import os\n«"""\nimport os\n"""\n»'),
        ("ts", "import { a } from 'c'\n«import { b, a as d } from 'c'\n»"),
        ("ts", "«function f(a: 1): 1;\nfunction f(a: 2): 2;\n»function f(a) {}\n"),
        ("ts", "class A {\n  get m() {}\n«  set m(a) {}\n  static m() {}\n»}\n"),
        ("ts", "interface A {}\nenum E {}\n«interface A {}\nnamespace A {}\nclass A {}\nenum E {}\n»"),
        ("ts", "type A = 1\n«export const A = 1\n»"),
        ("js", "it('a', () => {\n  function f() {}\n})\n«it('b', () => {\n  function f() {}\n})\n»"),
        ("go", "package a\nfunc init() {}\nfunc (s S) F() {}\n«func init() {}\nfunc (t T) F() {}\nfunc F() {}\n»"),
        ("rs", "#[cfg(a)]\nfn f() {}\n#[cfg(a)]\nuse b;\n«#[cfg(not(a))]\nfn f() {}\n#[cfg(c)]\nuse b;\n»"),
        ("rs", "struct S;\nimpl S {}\n«impl S {}\nmod f {}\nfn f() {}\n»"),
        ("rs", "cfg_a! {\n    fn f() {}\n}\n«cfg_not_a! {\n    fn f() {}\n}\n»"),
        ("c", "int f(void);\nTEST(a) {\n}\n«int f(void);\nint f(void) {\n}\nTEST(b) {\n}\nint a(void) {\n}\n»"),
        ("c", "#if A\n#include <a.h>\nint f() {\n}\n«#else\n#include <a.h>\nint f() {\n}\n»#endif\n"),
        ("c", '#define X 1\n#include "a.h"\n«#undef X\n#include "a.h"\n»'),
        ("cpp", "struct A {\n  int f() {}\n«  int f() const {}\n  int f(int a) {}\n»};\n"),
        ("cpp", "template <int A>\nvoid f() {}\n«template <class A>\nvoid f() {}\n»"),
        ("cs", "partial class A {}\nclass B {}\n«partial class A {}\nclass B<T> {}\n»"),
        (
            "cs",
            "class A {\n  A() {}\n  void F(int a) {}\n«"
            "  static A() {}\n  void F(ref int a) {}\n  void I.F(int a) {}\n»}\n",
        ),
        ("cs", "class A {\n#if B\n  void F() {}\n#endif\n«#if !B\n  void F() {}\n#endif\n»}\n"),
        ("java", "class A {\n  void f(int a) {}\n«  void f(long a) {}\n  void f(int... a) {}\n»}\n"),
        ("kt", "fun A.f() {}\n«fun B.f() {}\nfun A.f(a: Int) {}\n»"),
        ("rb", "class A\n  def f; end\n«  def self.f; end\n  def f=(a); end\nend\nclass A\n»end\n"),
        pytest.param("rs", "«use a::" + "{b::" * 1500 + "c" + "}" * 1500 + ";»", id="deep"),
        ("js", "var f = () => 1\nlet i\n«var f = () => 2\nfor (let i = 0; ; ) {}\nfor (let i = 0; ; ) { let i }\n»"),
        ("ts", "import { a } from 'b'\n«export { a } from 'b'\n»"),
        ("go", "package a\nvar _ = 1\nvar b = 1\n«var _ = 2\nfunc f() { var b int }\nfunc g() { var b int }\n»"),
        ("md", "# A\n«# A\n»"),
    ],
)
def test_what_may_be_declared_twice_gets_no_warning(extension, text):
    assert found(extension, text) == []
