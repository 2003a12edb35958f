"""Agents in two worktrees hear of a conflict when it arises, once, and only if git could not merge their changes."""

import random
import subprocess

import pytest

from hooks.fakes import Claude
from support.shell import repository, shell
from support.work import Work, numbered

TEXT = numbered(12)


@pytest.fixture
def job(work):
    repository(work, dict.fromkeys("abcdefghijklmn", TEXT) | {".gitattributes": "n merge=union\n"})
    shell(work, "git worktree add -q ../job")
    return Work(work.root.with_name("job"))


@pytest.fixture
def agents(daemon, work, job):
    both = Claude(daemon, work.root), Claude(daemon, job.root)
    yield both
    for agent in both:
        agent.quit()


def commit(work):
    work.git("add", "-A")
    work.git("commit", "-qm", "work", "--allow-empty")


def overlaps(client):
    return [one["path"] for one in client.overview()["overlaps"]]


def test_the_later_agent_is_told_once_and_the_overview_lists_it_while_both_run(agents, client, job):
    first, second = agents
    first.edit("a", "0005", "first")
    name = client.history()["entries"][0]["by"]
    told = [second.edit("a", old, "second") for old in ("0010", "0005", "0006")]
    assert [name in one for one in told] == [False, True, False]
    assert (first.edit("a", "0004", "more"), overlaps(client)) == ("", ["a"])
    first.quit()
    assert overlaps(client) == []


def test_a_file_that_git_ignores_is_no_overlap(agents, client, work):
    work.put(".git/info/exclude", "*.local\n")
    assert ([agent.write("port.local", agent.session) for agent in agents], overlaps(client)) == (["", ""], [])


def test_a_conflict_with_a_persons_commit_is_not_laid_to_an_agent(agents, client, work):
    first, second = agents
    first.edit("a", "0001", "first")
    client.history()
    shell(work, "sed -i s/0010/person/ a")
    commit(work)
    assert (second.edit("a", "0010", "second"), overlaps(client)) == ("", [])


def test_an_agent_is_told_through_editds_own_tools_too(agents):
    first, second = agents
    first.write("new", "one\n")
    second.prompt()
    assert "could not merge" in second.relay().call("write", path="new", content="other\n")["warning"]


def test_overlaps_are_the_conflicts_of_a_real_merge(agents, client, work, job):
    chance = random.Random(3)
    for name in "abcdefghijklmn":
        for agent, place, word in zip(agents, (work, job), ("first", "second"), strict=True):
            line = chance.randint(4, 7)
            edits = [f"sed -i '{line}s/$/ {word}/' {name}", f"sed -i {line}d {name}", f"sed -i '{line}a {word}' {name}"]
            rare = [f"rm {name}", f"sed -i '5s/$/ alike/' {name}"]
            agent.insist(chance.choice(edits * 2 + rare))
            if word == "first" and place.root.joinpath(name).exists() and chance.random() < 0.2:
                agent.insist(f"mv {name} {name}2")
            if chance.random() < 0.3:
                commit(place)
    found = overlaps(client)
    commit(work), commit(job)
    merge = ["git", "merge-tree", "--write-tree", "--name-only", "--no-messages", "main", "job"]
    conflicts = subprocess.run(merge, cwd=work.root, capture_output=True, text=True).stdout.split()[1:]
    assert 2 < len(found) < 12
    assert found == [name.removesuffix("2") for name in conflicts]
