"""Walks a command's statements, and follows the folder and the variables with which each one runs.

Reading a statement gives two scopes: the one after it if it succeeds, and the one if it fails. Either is None if that
cannot happen. So `cd a && x` runs `x` in `a`, and where two ways meet, as after `test -d a && cd a;`, only what they
agree on stays known. Every branch that may run is read. A part that is not understood makes the command opaque, and the
walk goes on after it.

A `cd`, or a test of a file as in `[ -f .env ] || cp x .env`, is answered from the disk. That may change before the
command runs, so the other branch is read too, in a scope that `is_ruled_out`. What it writes is only possible.
"""

import posixpath
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from editd.core.code import grammars
from editd.core.shell import programs, statements, words
from editd.core.shell.call import Call, Findings
from editd.core.shell.disk import Disk, Entry, Forecast, NotUnderstood
from editd.core.shell.reading import Effect, Reading
from editd.core.shell.reads import reads_of
from editd.core.shell.statements import Pipeline, Redirection, Span, Stage
from editd.core.shell.words import UNKNOWN, is_known

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_LENGTH = 1 << 18
_MAX_STEPS = 10_000  # Statements, and the words that they expand to.
_MAX_S = 0.25
_ASSIGNMENT = re.compile(rb"([A-Za-z_]\w*)(\+?)=")
_WRITING = {
    ">": Effect.REPLACE,
    ">|": Effect.REPLACE,
    "&>": Effect.REPLACE,
    ">&": Effect.REPLACE,
    ">>": Effect.APPEND,
    "&>>": Effect.APPEND,
}
# After one of these, the shell may be anywhere, and its words may mean anything.
_UPSETTING = {
    "eval",
    "source",
    ".",
    "alias",
    "shopt",
    "builtin",
    "let",
    "mapfile",
    "readarray",
    "getopts",
    "enable",
    "coproc",
}
# The usual files to `source`. They set variables, and leave the shell where it is.
_SETTING_VARIABLES = ("/bin/activate", ".env", "/nvm.sh", "/.cargo/env")
_RUNS = re.compile(rb"`|\$[(\[]|[<>]\(|\$\{\w+:?=")
# In single brackets `>` is a redirection, though the grammar takes it for a comparison.
_RUNS_OR_WRITES = re.compile(_RUNS.pattern + rb"|[>;&|\n]")
_FILE_TESTS = {"-e": (Entry.FILE, Entry.FOLDER), "-f": (Entry.FILE,), "-d": (Entry.FOLDER,)}
_FILE_TEST = re.compile(rb"""\[\[? +(! +)?(-[efd]) +((?:[\w./-]|\$\w|"[\w./ $-]*"|'[^']*')+) +\]\]?""")
_SET_OPTIONS = re.compile(r"[-+][aeuxvE]*o?|pipefail|errexit|nounset|xtrace")


class _TooLong(Exception):
    pass


@dataclass(frozen=True)
class _Scope:
    folder: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    pushed: tuple[str | None, ...] = ()
    is_ruled_out: bool = False

    def with_variable(self, name: str, value: str) -> "_Scope":
        return replace(self, variables={**self.variables, name: value})


class _Outcome(NamedTuple):
    success: _Scope | None
    failure: _Scope | None


def _joined(*ways: _Scope | None) -> _Scope | None:
    """In `cd gone; git reset --hard`, only the way on which the `cd` fails goes on."""
    scopes = [scope for scope in ways if scope and not scope.is_ruled_out] or [scope for scope in ways if scope]
    if all(scope is scopes[0] for scope in scopes):
        return scopes[0] if scopes else None
    first = scopes[0]
    return _Scope(
        first.folder if all(scope.folder == first.folder for scope in scopes) else None,
        {
            name: text
            for name, text in first.variables.items()
            if all(scope.variables.get(name) == text for scope in scopes)
        },
        first.pushed if all(scope.pushed == first.pushed for scope in scopes) else (),
        first.is_ruled_out,
    )


def _either(scope: _Scope | None) -> _Outcome:
    return _Outcome(scope, scope)


def read_command(text: str, folder: str, disk: Disk) -> Reading:
    """What `text` does if bash runs it in the absolute `folder`. It never raises, and its work has a bound."""
    findings = Findings(Forecast(disk))
    try:
        _Script(_Shared(findings), text, is_shown=True).read(_Scope(disk.real(folder), {"HOME": disk.home}))
    except Exception:  # Whatever went wrong, "not understood" is a true answer.
        findings.is_opaque = True
    return findings.reading()


@dataclass
class _Shared:
    """What a command has in common with the scripts inside it."""

    findings: Findings
    steps_left: int = _MAX_STEPS
    deadline: float = field(default_factory=lambda: time.thread_time() + _MAX_S)
    functions: set[str] = field(default_factory=set)
    real_folders: set[str] = field(default_factory=set)

    def spend(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left < 0 or time.thread_time() > self.deadline:
            raise _TooLong


class _Script:
    """One text. It `is_shown` while its output goes to the agent, and `_prints` is that of its latest program."""

    def __init__(self, shared: _Shared, text: str, *, is_shown: bool) -> None:
        self._shared, self._findings, self._is_shown = shared, shared.findings, is_shown
        if len(text) > _MAX_LENGTH or words.RESERVED.search(text):
            raise NotUnderstood
        shared.spend(10 + len(text) // 100)
        self.source = text.encode()
        if not (tree := grammars.parse("bash", self.source, _MAX_S)):
            raise _TooLong
        self._root = tree.root_node
        self._prints = UNKNOWN
        self._jumps: list[_Scope] = []  # The scopes at each `break` and `continue`.

    def read(self, scope: _Scope) -> None:
        nodes = self._root.children
        if self._root.has_error:  # The shell runs the lines before a syntax error, and the error may be the grammar's.
            self._findings.is_opaque = True
            start = min((node.start_byte for node in nodes if node.has_error), default=0)
            nodes = [
                node for node in nodes if self.source.find(b"\n", node.end_byte, start) >= 0 and not self._root.is_error
            ]
        self._block(nodes, scope)

    def substitute(self, start: int, scope: _Scope) -> tuple[str, int]:
        opening = self._root.descendant_for_byte_range(start, start + 2)
        node = opening and opening.parent
        if not node or not node.type.endswith("_substitution"):
            raise NotUnderstood
        was_shown, self._is_shown = self._is_shown, False
        inside = node.children[1:-1]
        self._block(inside, scope)
        self._is_shown = was_shown
        if node.type == "process_substitution":
            return "/dev/stdout", node.end_byte  # It is no file either.
        return (str(self._prints) if [part.type for part in inside] == ["command"] else UNKNOWN), node.end_byte

    def run(self, text: str, scope: _Scope, *, is_shown: bool = False) -> None:
        _Script(self._shared, text, is_shown=is_shown).read(scope)

    def _block(self, nodes: Sequence["Node"], scope: _Scope | None) -> _Outcome:
        outcome = _either(scope)
        for at, node in enumerate(nodes):
            if node.is_named and node.type != "comment" and (scope := _joined(*outcome)):
                outcome = self._statement(node, scope)
                if at + 1 < len(nodes) and nodes[at + 1].type == "&":
                    self._findings.leaves_jobs, outcome = True, _either(scope)
        return outcome

    def _statement(self, node: "Node", scope: _Scope) -> _Outcome:
        try:
            first, *rest = statements.pipelines(node, self.source)
        except NotUnderstood:
            return self._lost()
        success, failure = self._pipeline(first, scope)
        for pipeline in rest:
            if pipeline.operator == "&&" and success:
                success, failed = self._pipeline(pipeline, success)
                failure = _joined(failure, failed)
            elif pipeline.operator == "||" and failure:
                calls = len(self._findings.git)
                succeeded, failure = self._pipeline(pipeline, failure)
                self._findings.mark_fallbacks(calls)
                success = _joined(success, succeeded)
        return _Outcome(success, failure)

    def _lost(self) -> _Outcome:
        self._findings.is_opaque = True
        return _either(_Scope())

    def _pipeline(self, pipeline: Pipeline, scope: _Scope) -> _Outcome:
        was_shown, piped, outcome = self._is_shown, UNKNOWN, _either(scope)
        is_plain = all(
            each.descriptor == "2" and self._is_to_no_file(each)
            for stage in pipeline.stages
            for each in stage.redirections
        )
        self._is_shown &= is_plain and len(pipeline.stages) == 1
        expanded: list[list[str]] = []
        found_before = len(self._findings.targets), len(self._findings.git)
        for stage in pipeline.stages:
            expanded.append([])
            try:
                outcome = self._stage(stage, scope, piped, expanded[-1])
            except NotUnderstood:
                outcome, self._prints = self._lost(), UNKNOWN
            piped = self._prints if is_plain and not stage.compound else UNKNOWN
        self._is_shown = was_shown
        if scope.is_ruled_out:
            self._findings.doubt_since(*found_before)
        if was_shown and is_plain and scope.folder:
            self._findings.reads += (read for read in reads_of(expanded, scope.folder) if is_known(read.path))
        if len(pipeline.stages) > 1:
            return _either(scope)
        if not all(self._is_to_no_file(each) for each in pipeline.stages[0].redirections):
            # If the file cannot be opened, the command is not run.
            outcome = _Outcome(outcome.success, _joined(outcome.failure, scope))
        return _Outcome(outcome.failure, outcome.success) if pipeline.is_negated else outcome

    def _is_to_no_file(self, redirection: Redirection) -> bool:
        return redirection.word is None or self.source[slice(*redirection.word)] in (b"1", b"2", b"/dev/null")

    def _expand(self, spans: Iterable[Span], scope: _Scope) -> list[str]:
        found, context = [], _Context(self, scope)
        for start, end in spans:
            expanded = words.expand(self.source, start, end, context, self._findings.forecast)
            self._shared.spend(1 + sum(1 + len(word) // 100 for word in expanded))
            found += expanded
        return found

    def _call(self, scope: _Scope, arguments: Sequence[str] = ("",), piped: str = UNKNOWN) -> Call:
        def run_script(call: Call, text: str, given: Sequence[str]) -> None:
            variables = {"HOME": scope.variables.get("HOME", UNKNOWN)} | {
                str(at): word for at, word in enumerate(given)
            }
            self.run(text, _Scope(call.folder, variables), is_shown=self._is_shown)

        return Call(arguments[0], arguments[1:], scope.folder, self._findings, programs.run, run_script, piped)

    def _stage(self, stage: Stage, scope: _Scope, piped: str, expanded: list[str]) -> _Outcome:
        self._shared.spend(1)
        count = next((at for at, span in enumerate(stage.words) if not _ASSIGNMENT.match(self.source, *span)), None)
        assignments = stage.words[:count]
        is_export = count == 0 and self.source[slice(*stage.words[0])] == b"export"
        expanded += [] if is_export else self._expand(stage.words[len(assignments) :], scope)
        for redirection in stage.redirections:
            self._redirect(redirection, scope)
        for body in stage.expanded:
            self._findings.is_opaque = True
            for node in body.children:
                if node.type == "command_substitution":
                    self.substitute(node.start_byte, scope)
        if stage.compound:
            return self._compound(stage.compound, scope)
        inner = scope
        for span in stage.words[1:] if is_export else assignments:
            inner = self._assign(span, inner)
        self._prints = UNKNOWN
        if not expanded:
            self._findings.is_opaque |= inner.folder != scope.folder
            return _either(inner)
        return self._builtin(expanded, scope) or self._program(self._call(inner, expanded, piped), scope)

    def _program(self, call: Call, scope: _Scope) -> _Outcome:
        if scope.folder and scope.folder not in self._shared.real_folders:
            self._shared.real_folders.add(scope.folder)
            self._findings.folders.append(self._findings.forecast.disk.real(scope.folder))
        try:
            programs.run(call)
        except NotUnderstood:
            call.may_write_anything()
        self._prints = call.prints[0] if len(call.prints) == 1 else UNKNOWN
        return self._tested(call.arguments, scope) if call.program == "test" else _either(scope)

    def _tested(self, given: Sequence[str], scope: _Scope) -> _Outcome:
        is_negated = list(given[:1]) == ["!"]
        if len(given) != 2 + is_negated or (kinds := _FILE_TESTS.get(given[-2])) is None:
            return _either(scope)
        try:
            real = self._call(scope).path(given[-1])
        except NotUnderstood:
            return _either(scope)
        entry = self._findings.forecast.entry(real)
        if self._may_differ(real):
            return _either(scope)
        other = replace(scope, is_ruled_out=True)
        return _Outcome(scope, other) if (entry in kinds) != is_negated else _Outcome(other, scope)

    def _may_differ(self, real: str) -> bool:
        """Whether an earlier part may have made or removed it. An opaque part is taken to remove nothing."""
        findings = self._findings
        is_touched = any(target.covers(real) or target.path == real for target in findings.targets)
        return is_touched or (findings.is_opaque and findings.forecast.entry(real) is Entry.MISSING)

    def _assign(self, span: Span, scope: _Scope) -> _Scope:
        self._shared.spend(1)
        if not (found := _ASSIGNMENT.match(self.source, *span)):
            if not self.source[slice(*span)].replace(b"_", b"").isalnum():
                raise NotUnderstood
            return scope
        name, text = found[1].decode(), words.value(self.source, found.end(), span[1], _Context(self, scope))
        folder = programs.sets_variable(self._call(scope), name, text).folder
        if folder != scope.folder:
            return _Scope()
        return scope.with_variable(name, UNKNOWN if found[2] else text)

    def _redirect(self, redirection: Redirection, scope: _Scope) -> None:
        files = self._expand([redirection.word] if redirection.word else [], scope)
        if redirection.operator == ">&" and all(file.isdecimal() or file == "-" for file in files):
            return
        if effect := _WRITING.get(redirection.operator):
            self._call(scope).writes(files if len(files) == 1 else [UNKNOWN], effect)
        elif redirection.operator not in ("<", "<&", "<<", "<<<", ">&-", "<&-"):
            raise NotUnderstood

    def _builtin(self, given: list[str], scope: _Scope) -> _Outcome | None:
        """The commands that change the shell itself."""
        name, *arguments = given
        if name in ("source", ".") and len(arguments) == 1 and arguments[0].endswith(_SETTING_VARIABLES):
            self._findings.is_opaque = True
            return _either(replace(scope, variables={"HOME": scope.variables.get("HOME", UNKNOWN)}))
        if name in _UPSETTING or name in self._shared.functions or not is_known(name):
            raise NotUnderstood
        if name in ("cd", "pushd", "popd"):
            return self._move(name, arguments, scope)
        if name in ("exit", "break", "continue"):
            self._jumps += [] if name == "exit" else [scope]
            return _either(None)
        if name in ("read", "unset"):
            variables = {key: text for key, text in scope.variables.items() if key not in (*arguments, "REPLY")}
            return _either(replace(scope, variables=variables))
        if name == "set" and all(map(_SET_OPTIONS.fullmatch, arguments)):
            return _either(scope)
        is_wrapped = name in ("command", "time") and not {"cd", "pushd", "popd", *_UPSETTING}.isdisjoint(arguments[:2])
        if (
            is_wrapped
            or name in ("set", "declare", "typeset", "local", "readonly", "export")
            or given[:2] == ["printf", "-v"]
        ):
            raise NotUnderstood
        return None

    def _move(self, name: str, arguments: list[str], scope: _Scope) -> _Outcome:
        arguments = arguments[1:] if arguments[:1] == ["--"] else arguments
        pushed = scope.pushed
        if name == "popd":
            word, pushed = (pushed[-1] if pushed and not arguments else None) or UNKNOWN, pushed[:-1]
        elif name == "cd" and arguments in ([], ["-"]):
            word = scope.variables.get("OLDPWD" if arguments else "HOME", UNKNOWN)
        else:
            word = arguments[0] if len(arguments) == 1 and not arguments[0].startswith(("-", "+")) else UNKNOWN
            pushed += (scope.folder,) if name == "pushd" else ()
        moved = replace(scope.with_variable("OLDPWD", scope.folder or UNKNOWN), folder=None, pushed=pushed)
        if not is_known(word) or not (scope.folder or word.startswith("/")):
            return _Outcome(moved, scope)
        folder = posixpath.normpath(posixpath.join(scope.folder or "/", word))
        real = self._findings.forecast.real(folder)
        if self._findings.forecast.entry(real) is Entry.FOLDER:
            return _Outcome(replace(moved, folder=folder), None)
        is_ruled_out = scope.is_ruled_out or not self._may_differ(real)
        return _Outcome(replace(moved, folder=folder, is_ruled_out=is_ruled_out), scope)

    def _compound(self, node: "Node", scope: _Scope) -> _Outcome:
        parts = node.children
        match node.type:
            case "subshell":
                self._block(parts, scope)
                return _either(scope)
            case "compound_statement" if parts[0].type == "{":
                return self._block(parts, scope)
            case "if_statement":
                return _either(self._branches(parts, scope))
            case "for_statement" if parts[0].type == "for":
                return _either(self._for(node, scope))
            case "while_statement":
                return _either(self._repeat([*parts[:-1], *parts[-1].children], scope))
            case "test_command":
                text = self.source[node.start_byte : node.end_byte]
                self._findings.is_opaque |= bool((_RUNS if parts[0].type == "[[" else _RUNS_OR_WRITES).search(text))
                if not (found := _FILE_TEST.fullmatch(self.source, node.start_byte, node.end_byte)):
                    return _either(scope)
                given = [*["!"] * bool(found[1]), found[2].decode(), *self._expand([found.span(3)], scope)]
                return self._tested(given, scope)
            case "function_definition":
                self._shared.functions.add(
                    self.source[slice(*statements.spans(node.children_by_field_name("name"), self.source)[0])].decode()
                )
                self._findings.is_opaque = True
                return _either(scope)
        raise NotUnderstood

    def _branches(self, parts: Sequence["Node"], scope: _Scope | None) -> _Scope | None:
        """An `if` or an `elif`, with the clauses that follow it."""
        kinds = [part.type for part in parts]
        then = kinds.index("then")
        end = next((at for at, kind in enumerate(kinds) if kind in ("elif_clause", "else_clause")), len(parts))
        success, failure = self._block(parts[:then], scope)
        taken = self._block(parts[then:end], success)
        if end == len(parts):
            return _joined(*taken, failure)
        calls = len(self._findings.git)
        if kinds[end] == "else_clause":
            other = _joined(*self._block(parts[end].children, failure))
        else:
            other = self._branches([*parts[end].children, *parts[end + 1 :]], failure)
        self._findings.mark_fallbacks(calls)
        return _joined(*taken, other)

    def _for(self, node: "Node", scope: _Scope) -> _Scope | None:
        variable, body = node.children[1], node.children[-1].children
        name = self.source[variable.start_byte : variable.end_byte].decode()
        values = self._expand(statements.spans(node.children_by_field_name("value"), self.source), scope)
        if not values or not all(map(is_known, values)):
            return self._repeat(body, scope.with_variable(name, UNKNOWN))
        current: _Scope | None = scope
        first_jump = len(self._jumps)
        for value in values:
            if current:
                start = len(self._jumps)
                current = _joined(*self._block(body, current.with_variable(name, value)), *self._jumps[start:])
        return _joined(current, *self._jumps[first_jump:])

    def _repeat(self, body: Sequence["Node"], scope: _Scope) -> _Scope:
        """Reads a loop until one more round would start with nothing less known."""
        first_target = len(self._findings.targets)
        while True:
            first_jump = len(self._jumps)
            after = _joined(scope, *self._block(body, scope), *self._jumps[first_jump:]) or scope
            if after == scope:
                # A second `cp -r` or `mv` finds the folder that the first has made, and goes into it.
                made = self._findings.targets[first_target:]
                self._findings.is_opaque |= any(target.is_tree and target.effect is Effect.CREATE for target in made)
                return scope
            scope = after


class _Context(NamedTuple):
    """What the expansion of a word needs."""

    script: _Script
    scope: _Scope

    @property
    def folder(self) -> str | None:
        return self.scope.folder

    def variable(self, name: str) -> str:
        return (self.folder or UNKNOWN) if name == "PWD" else self.scope.variables.get(name, UNKNOWN)

    def substitute(self, start: int) -> tuple[str, int]:
        return self.script.substitute(start, self.scope)

    def run(self, script: str) -> str:
        self.script.run(script, self.scope)
        return UNKNOWN
