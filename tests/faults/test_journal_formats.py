"""Journals that another version of editd left behind."""

import json
import os
import struct
from pathlib import Path

import msgspec
import xxhash

from faults.rig.scenes import snapshot

# What commit 7866f8e left when it was killed with every file of a change switched, and the change not yet marked done.
FORMAT_1 = json.loads(Path(__file__).with_name("journal_format_1.json").read_text())
HEADER_1 = struct.Struct("<BBQQ")


def relocated(slot, root):
    """The slot with the paths and inodes of the files beneath `root`."""
    format, phase, _, _ = HEADER_1.unpack_from(slot)
    intent = msgspec.msgpack.decode(slot[HEADER_1.size :])
    old, new = FORMAT_1["root"].encode(), bytes(root)
    for entry in intent["entries"]:
        entry["path"] = entry["path"].replace(old, new)
        if entry["inode"]:
            entry["inode"] = os.stat(entry["path"] if entry["rewrite"] else root / entry["temporary"]).st_ino
    intent["folders"] = [folder.replace(old, new) for folder in intent["folders"]]
    body = msgspec.msgpack.encode(intent)
    return HEADER_1.pack(format, phase, len(body), xxhash.xxh3_64_intdigest(body)) + body


def leave(rigged, slot):
    (rigged.state / "journal").mkdir(parents=True)
    (rigged.state / "journal/slot").write_bytes(slot)
    return rigged.state / "journal/slot"


def test_a_journal_of_format_1_is_recovered(rigged, work):
    for name, text in FORMAT_1["at_crash"].items():
        work.put(name, text)
    slot = leave(rigged, relocated(bytes.fromhex(FORMAT_1["slot"]), work.root))
    rigged.start()
    assert snapshot(work) == FORMAT_1["before"]
    assert not slot.exists()


def test_a_journal_of_a_newer_format_is_left_alone(rigged, work):
    slot = leave(rigged, b"\x03\x03 of a later editd")
    assert rigged.start().client(work.root).write(path="a", content="x")["status"] == "created"
    assert slot.read_bytes() == b"\x03\x03 of a later editd"
