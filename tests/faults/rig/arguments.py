"""Arguments for any declared method: mostly plausible, so that they reach its handler, and partly absurd."""

import json
from typing import Literal, get_args, get_origin

from editd.protocol import params
from editd.protocol.declare import REQUIRED, fields
from faults.rig.scenes import MARK

FILES = {
    "a.txt": f"one\ntwo {MARK}\nthree\ntwo\n",
    "crlf.py": f"def one():\r\n    return '{MARK}'\r\n",
    "d/e.json": '{"one": 1}',
    "empty": "",
    "latin": b"caf\xe9 one\n",
    "wide": "one\ntwo\n".encode("utf-16"),
    "pic.png": b"GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\2D\1\0;",  # One pixel.
}
PATHS = [*FILES, *FILES, "new", "d/new/deep", "d", ".", "..", "d/", "a.txt/x", ".git/config", "link", "loop", "fifo"]
GLOBS = [
    "*",
    "**",
    "**/*.{py,txt}",
    "d/**",
    "[",
    "[z-a]",
    "{a,{b",
    "\\",
    "!*",
    "{,}" * 30,
    "(",
    "a{9999}",
    r"\C",
    "^",
    "$",
]
TEXTS = [
    "one",
    "two",
    "two",
    MARK,
    "\n",
    "\r\n",
    "\r",
    "one\ntwo",
    " ",
    "é",
    "\ufeff",
    "\ufffd",
    "😀",
    "def (",
    "x\n" * 50,
]
ODD = ["", "\0", "\ud800", "\udc80", "é" * 300, "x" * 5000, "~", "%s{}", "null", "[]", "-1", "1e999", "٣", "²", "a\nb"]
NUMBERS = [0, 1, 1, 2, 2, 3, 4, 5, -1, -2, 100, 2**31, 2**63, -(2**63), 10**30, 0.5, 1e308]
PATCHES = [
    "--- a/a.txt\n+++ b/a.txt\n@@ -1,1 +1,1 @@\n-one\n+uno\n",
    "diff --git a/empty b/moved\nold mode 100644\nnew mode 100755\nrename from empty\nrename to moved\n",
    f"--- /dev/null\n+++ b/added\n@@ -0,0 +1 @@\n+{MARK}\n\\ No newline at end of file\n",
    "*** Begin Patch\n*** Update File: a.txt\n*** Move to: b\n@@\n-three\n+3\n*** Delete File: latin\n*** End Patch\n",
]
ENCODINGS = ["utf-8", "latin-1", "utf-16", "utf-32-be", "utf-7", "shift_jis", "idna", "hex", "rot13", "unicode_escape"]
POINT_IN = {params.Restore: "to", params.Show: "at", params.Diff: "since", params.UndoHunks: "since"}


class Arguments:
    def __init__(self, chance):
        self._chance = chance
        self._is_tame = False
        self._tokens = {"hash": ["0" * 16], "id": ["1"], "clock": ["c:0"], "client": ["disk", "me"]}

    def learn(self, reply):
        """Keeps the hashes, ids and clocks in a reply, for later requests."""
        names = {"content_hash": "hash", "file_hash": "hash", "coverage_token": "hash", "change_id": "id"}
        for name, kind in {**names, "clock": "clock", "client": "client"}.items():
            if isinstance(reply.get(name), str):
                self._tokens[kind] = [*self._tokens[kind][-8:], reply[name]]

    def request(self, record):
        """Some are tame: with every option in play, hardly any edit would get as far as a save."""
        self._is_tame = self._chance.random() < 0.4
        given = self.record(record)
        if record in POINT_IN and self._chance.random() < 0.8:
            given[POINT_IN[record]] = self._chance.choice(["commit", *self._tokens["id"]])
        return given

    def record(self, record):
        chance, given = self._chance, {}
        for name, field in fields(record).items():
            is_usual = name in ("old_string", "new_string", "ops")
            usual, other = (1, 0.05) if self._is_tame else (0.7, 0.25)
            if chance.random() < (0.98 if field.default is REQUIRED else usual if is_usual else other):
                given[name] = self._value(name, field.type)
        if chance.random() < 0.02:
            given[chance.choice(ODD)] = 1
        return given

    def anything(self, depth=2):
        chance = self._chance
        if depth and chance.random() < 0.3:
            inner = [self.anything(depth - 1) for _ in range(chance.randrange(5))]
            return chance.choice([inner, dict(zip(("op", "path", "old", "\ud800"), inner, strict=False))])
        return chance.choice([None, True, False, *ODD, *NUMBERS])

    def _value(self, name, kind):
        roll = self._chance.random()
        if roll < 0.06 and not self._is_tame:
            return self.anything()
        value = self._plausible(name, kind)
        return json.dumps(value) if roll < 0.1 else value

    def _plausible(self, name, kind):
        chance = self._chance
        if kind is params.Op:
            op = chance.choice(list(params.OPS))
            return {"op": op, **self.record(params.OPS[op])}
        if kind is params.Replacement:
            return self.record(kind)
        if get_origin(kind) is list:
            count = chance.choice([1, 1, 1, 2] if self._is_tame else [0, 1, 2, 2, 3])
            return [self._value(name, get_args(kind)[0]) for _ in range(count)]
        if get_origin(kind) is dict:
            return {chance.choice(PATHS + ODD[:4]): self._value("known_hash", str)}
        if get_origin(kind) is Literal:
            return chance.choice(get_args(kind))
        if kind is str:
            return self._damaged(chance.choice(ODD if chance.random() < 0.08 else self._texts(name)))
        return chance.random() < 0.5 if kind is bool else chance.choice(NUMBERS)

    def _texts(self, name):
        tokens = {"known_hash": "hash", "change_id": "id", "since": "clock", "client": "client", "resume": "client"}
        if name in tokens:
            return self._tokens[tokens[name]]
        if self._is_tame and name in ("old_string", "old_str"):
            return ["one", MARK]
        if name in ("path", "file_path", "to", "directory"):
            return list(FILES) if self._is_tame and name != "to" else PATHS
        special = {"patch": PATCHES, "encoding": ENCODINGS, "pattern": GLOBS + TEXTS, "query": GLOBS + TEXTS}
        return PATHS + GLOBS if name in ("paths", "priority") else special.get(name, TEXTS)

    def _damaged(self, text):
        if self._chance.random() < 0.9:
            return text
        at = self._chance.randint(0, len(text))
        return text[:at] + self._chance.choice(ODD[:4] + GLOBS) + text[at + 1 :]
