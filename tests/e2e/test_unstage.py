"""`unstage` takes one client's work out of the index, and leaves the files and all else that is staged."""

import random

import pytest

from editors import scene


@pytest.mark.parametrize("seed", range(4))
def test_the_index_is_as_if_only_the_others_had_been_staged(client, other, work, seed):
    chance, end = random.Random(seed), "\r\n" if seed % 2 else "\n"
    work.put(".gitattributes", "*.txt text\n")
    work.put("a.txt", scene.TEXT.replace("\n", end))
    scene.commit(work)
    numbers = chance.sample(range(1, 31, 2), 10)

    def change(by):
        line = scene.TEXT.splitlines()[numbers.pop() - 1] + end
        new = chance.choice(["", f"{line}after {line}", f"new {line}"])
        by.edit(path="a.txt", old_string=line, new_string=new)

    for by in (client, other, *chance.choices([client, other], k=6)):
        change(by)
    client.write(path="new.txt", content="new\n")
    other.stage(client=other.name)
    expected = work.git("write-tree")
    work.git("add", "-A")
    change(client), change(other)
    files = work.data("a.txt"), work.data("new.txt")
    assert client.unstage(client=client.name, dry_run=True)["status"] == "would_unstage"
    assert [file["path"] for file in client.unstage(client=client.name)["files"]] == ["a.txt", "new.txt"]
    assert (work.git("write-tree"), work.data("a.txt"), work.data("new.txt")) == (expected, *files)


def test_a_move_is_unstaged_whole_and_entangled_work_not_at_all(daemon, client, other, work):
    scene.set_up(work, client, other)
    client.apply(ops=[{"op": "move", "path": "b.txt", "to": "c.txt"}])
    other.edit(path="a.txt", old_string="first", new_string="reworded")
    work.git("add", "-A")
    staged = work.git("write-tree")
    client.refused("overlap", "unstage", client=client.name)
    assert work.git("write-tree") == staged
    assert b"Unstaged the work of" in daemon.cli("unstage", "--client", client.name, "c.txt", cwd=work.root).stdout
    assert work.git("diff", "--cached", "--name-only") == b"a.txt\n"
