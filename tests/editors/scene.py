"""A repository in which two clients have worked, for the tests of a review."""

from support.work import numbered

TEXT = numbered(30)


def commit(work):
    work.git("init", "-q")
    work.git("add", "-A")
    work.git("commit", "-qm", "step")


def name_author(work):
    """For a commit that an editor makes."""
    work.git("config", "user.name", "Tester")
    work.git("config", "user.email", "tester@example.invalid")


def change(client, path, number, new):
    return client.edit(path=path, old_string=f"line {number:04}", new_string=new)


def changed(**numbers):
    """TEXT after those changes."""
    text = TEXT
    for new, number in numbers.items():
        text = text.replace(f"line {number:04}", new)
    return text


def set_up(work, client, other):
    """Returns the file that both have changed."""
    work.put("a.txt", TEXT)
    work.put("b.txt", TEXT)
    commit(work)
    change(client, "a.txt", 2, "first")
    change(other, "a.txt", 6, "theirs")
    change(client, "a.txt", 12, "second")
    change(client, "b.txt", 3, "third")
    return work.root / "a.txt"
