"""Commands that move HEAD and carry uncommitted work along, all in one go."""

import pytest

from support.shell import repository, shell
from support.work import numbered

TEXT = numbered(30)
THEIRS = TEXT.replace("line 0020", "theirs") + "tail\n"


@pytest.fixture(autouse=True)
def _with_a_branch(work, request):
    repository(work, {"a": TEXT})
    shell(work, "git config user.name t && git config user.email t@example.com && git switch -qc other")
    work.put("a", THEIRS)
    work.put("new", "theirs\n")
    shell(work, "git add -A && git commit -qm other && git switch -q -")
    request.getfixturevalue("client").checkpoint(name="start")


def lines_of(client, name, since="start"):
    diff = client.diff(client=name, since=since, maybe=True)["diff"].splitlines()
    return [line[:5] for line in diff if line[0] in "+-" and line[1] not in "+-"]


@pytest.mark.parametrize(
    ("commands", "base"),
    [
        (["git merge -q --autostash other"], THEIRS),
        (["git stash -q && git rebase -q other && git stash pop -q"], THEIRS),
        (["git stash -q", "git merge -q other && git stash pop -q"], THEIRS),
        (["git stash -q && git switch -q other", "git switch -q - && git stash pop -q"], TEXT),
    ],
)
def test_another_commits_lines_are_not_the_work_of_whoever_brought_them(claude, client, work, commands, base):
    client.edit(path="a", old_string="line 0003", new_string="mine")
    claude.write("own", "work\n")
    for command in commands:
        claude.insist(command)
    assert (lines_of(client, claude.name), lines_of(client, "me")) == (["+work"], ["-line", "+mine"])
    client.undo(client=claude.name, maybe=True)
    assert work.text("a") == base.replace("line 0003", "mine")


def test_an_edit_in_the_same_command_as_a_merge_is_work(claude, client, work):
    claude.shell("git merge -q other && sed -i 's/line 0005/five/' a && echo more >> new")
    assert lines_of(client, claude.name, "commit") == ["-line", "+five", "+more"]
    client.undo(client=claude.name)
    assert (work.text("a"), work.git("status", "-s")) == (THEIRS, b"")


def test_a_reset_that_writes_no_file_has_no_part_in_a_change(claude, client, work):
    claude.shell("git merge -q other")
    claude.shell("git reset -q HEAD~ && sed -i 's/line 0005/five/' a")
    client.undo(client=claude.name)
    assert work.text("a") == THEIRS
