"""In a tree this large, grep passes over files by their signatures. It must find what a search of each file does."""

import mmap
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from editd.service.finding.sieve import MIN_FILES
from support.daemon import reads_of
from support.waiting import until

WORDS = ["needle", "Needle", "thread_12", "café", "pin", "\N{KELVIN SIGN}elvin"]
PATTERNS = ["needle", "(?i)needle|kelvin", r"thread_[0-9]{2}\b", "café", r"(pin|needle) \w+"]


def found(client, pattern="needle", **params):
    return {file["path"]: file["lines"] for file in client.grep(pattern=pattern, **params)["files"]}


@pytest.fixture
def sign(daemon, client, work):
    """Fills the tree. Calling it waits until a search reads almost no file."""
    for number in range(MIN_FILES + 20):
        work.put(f"hay/{number}.txt", f"straw {number}\n")

    def is_signed():
        before = reads_of(daemon)
        assert not found(client, "nowhere_at_all")
        return reads_of(daemon) - before < 40

    work.put("a/one.txt", "plain\n")
    return lambda: until(is_signed)


def test_it_finds_what_a_plain_scan_does_as_files_change(sign, client, work):
    chance = random.Random(1)
    for turn in range(25):
        sign()
        name = f"a/{chance.choice(['', 'sub/'])}{chance.randrange(3)}.txt"
        text = " ".join(chance.choices(WORDS, k=3)) + chance.choice(["\n", "\r\n", "\r"])
        data = text.encode(chance.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "latin-1"]), "replace")
        if turn % 5 == 3:
            os.rename(work.root / "a", work.root / f"old{turn}")
        if turn % 5 == 4:
            work.put("fresh", data)
            os.replace(work.root / "fresh", work.root / "a/one.txt")
        else:
            work.put(name, data)
        for pattern in PATTERNS:
            assert found(client, pattern) == found(client, pattern, exclude=["hay"])


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_text_that_is_not_utf8_is_found_by_the_first_search_and_by_later_ones(sign, client, work, encoding):
    work.put("a/old.py", "# coding: latin-1\n# café\n".encode(encoding))
    assert found(client, "café") == {"a/old.py": ["2:# café"]}
    sign()
    client.clear()
    assert found(client, "café") == {"a/old.py": ["2:# café"]}


def test_a_write_counts_before_its_file_is_closed(sign, client, work):
    sign()
    with open(work.root / "a/one.txt", "ab", buffering=0) as file:
        file.write(b"needle\n")
        assert found(client) == {"a/one.txt": ["2:needle"]}


def test_a_write_through_mmap_counts_once_it_is_closed(sign, client, work):
    sign()
    with open(work.root / "a/one.txt", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:] = b"needle"
    assert found(client) == {"a/one.txt": ["1:needle"]}


def test_the_daemons_own_change_counts(sign, client):
    sign()
    client.edit(path="a/one.txt", old_string="plain", new_string="needle")
    assert found(client) == {"a/one.txt": ["1:needle"]}


def test_a_write_through_a_hard_link_elsewhere_counts(sign, client, work, tmp_path_factory):
    link = tmp_path_factory.mktemp("elsewhere") / "link"
    os.link(work.root / "a/one.txt", link)
    sign()
    link.write_text("needle\n")
    assert list(found(client)) == ["a/one.txt"]


def test_a_write_through_a_new_hard_link_in_the_tree_counts(sign, client, work):
    sign()
    os.link(work.root / "a/one.txt", work.root / "link")
    (work.root / "link").write_text("needle\n")
    assert list(found(client)) == ["a/one.txt", "link"]


def test_a_change_counts_that_was_made_while_its_folder_was_ignored(sign, client, work):
    sign()
    work.put(".gitignore", "a/\n")
    assert not found(client)
    work.put("a/one.txt", "needle\n")
    work.put(".gitignore", "")
    assert list(found(client)) == ["a/one.txt"]


def test_files_that_change_while_they_are_signed_are_found(sign, client, work):
    names = [f"hay/{number}.txt" for number in range(MIN_FILES)]
    writer = threading.Thread(target=lambda: [work.put(name, text) for text in ("x\n", "needle\n") for name in names])
    writer.start()
    while writer.is_alive():
        found(client, "nowhere_at_all")
    assert set(found(client, max_files=9999, max_matches=9999)) == set(names)


def test_a_file_that_becomes_a_fifo_or_a_symlink_is_passed_over(sign, client, work):
    sign()
    work.put("needle.txt", "needle\n")
    os.mkfifo(work.root / "fifo")
    os.replace(work.root / "fifo", work.root / "a/one.txt")
    os.symlink("../needle.txt", work.root / "a/link")
    assert list(found(client)) == ["needle.txt"]
    assert [match["path"] for match in client.glob(pattern="a/*")["matches"]] == ["a/link"]


def test_no_search_sees_half_of_a_change_to_several_files(sign, client, other):
    def move_needle(turn):
        texts = {f"hay/{number * 70}.txt": "needle\n" if number == turn % 8 else "straw\n" for number in range(8)}
        other.apply(ops=[{"op": "write", "path": name, "content": text} for name, text in texts.items()])

    move_needle(0)
    sign()
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(lambda: [move_needle(turn) for turn in range(1, 25)])
        while not writing.done():
            assert len(found(client)) == 1
        writing.result()
