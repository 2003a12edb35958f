"""The requests with which a plugin reviews agents' work. They are built on `diff`, `undo_hunks` and `stage`."""

import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from pygls.exceptions import JsonRpcInvalidParams

from editd.core.text.text import shown
from editd.protocol.errors import Refusal
from editd.server.lsp import incoming
from editd.server.lsp.incoming import file_in, parse
from editd.service.backup.points import COMMIT
from editd.service.buffers.editor import Editor
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.service.methods import call
from editd.service.review.changed_file import Whose
from editd.service.review.marks import workers_in
from editd.service.review.weaves import text_of
from editd.service.tasks.threads import in_thread

_MAX_AGENTS = 30
_MAX_PREVIEW = 200

_Json = dict[str, Any]


class Review:
    """Each request names a workspace folder by its `uri`, and is about the work there since the last commit."""

    def __init__(self, hub: Hub, editor: Editor) -> None:
        self._hub, self._editor = hub, editor

    def table(self) -> dict[str, Callable[[Any], Awaitable[object]]]:
        return {
            "editd/review": self._review,
            "editd/before": self._before,
            "editd/undoHunks": self._undo_hunks,
            "editd/stage": self._stage,
        }

    async def _review(self, params: object) -> _Json:
        folder = file_in(parse(incoming.Located, params))
        with self._editor.rooted_at(folder) as client, self._editor.review_signal.reviewing():
            point = await self._hub.points.resolve(client, COMMIT)
            comparison = await self._hub.authorship.since(client, point, None)
            names = await self._hub.history.run(lambda: workers_in(comparison))
            works = {name: await self._diff(client, name) for name in names[:_MAX_AGENTS]}
            near = {other.name: other for other in self._hub.clients if self._editor.is_near(other)}
            listed = {name for name, work in works.items() if work["files"] or work["entangled"]}
            listed.update(name for name, other in near.items() if other.is_agent)
            agents = [self._agent(client, name, near.get(name), works.get(name)) for name in sorted(listed)]
        notes = [work["hint"] for work in works.values() if "hint" in work]
        notes += (f"{file['path']}: {file['reason']}" for work in works.values() for file in work.get("skipped", ()))
        notes += (
            f"{one['path']} has a change that may be {name}'s. `editd assign` settles that."
            for name, work in works.items()
            for one in work.get("maybe", ())
        )
        if len(names) > _MAX_AGENTS:
            notes.append(f"Only the latest {_MAX_AGENTS} agents were looked at. `editd diff` shows all the changes.")
        return {"agents": agents, "notes": list(dict.fromkeys(notes))}

    async def _diff(self, client: Client, name: str) -> _Json:
        return await call(self._hub, client, "diff", {"client": name, "hunks": True})

    def _agent(self, client: Client, name: str, connected: Client | None, work: _Json | None) -> _Json:
        return {
            "name": name,
            "label": connected and connected.label,
            "connected": connected is not None,
            "paused": connected is not None and self._hub.fences.is_paused(connected),
            "files": _files(client.root, work) if work else [],
        }

    async def _before(self, params: object) -> _Json:
        asked = parse(incoming.AboutWork, params)
        if not asked.paths or len(asked.paths) > 1:
            raise JsonRpcInvalidParams("Name one file in paths.")
        with self._editor.rooted_at(file_in(asked)) as client:
            point = await self._hub.points.resolve(client, COMMIT)
            real = client.resolve(asked.paths[0], as_entry=True)
            comparison = await self._hub.authorship.since(client, point, asked.paths)
            works = comparison.works(Whose(frozenset([asked.agent])))
            states = await self._hub.history.run(lambda: {work.real: work.now_without_work for work in works})
            state = (
                states[real] if real in states else (await self._hub.view.current(client, real, as_entry=True)).state
            )
        if state is None:
            return {"text": ""}
        text = await in_thread(text_of, real, state.version)
        if text.is_binary:
            raise Refusal("binary", f"{os.path.basename(real)} is not text, so there are no lines to compare.")
        return {"text": await in_thread(shown, text.body)}

    async def _undo_hunks(self, params: object) -> _Json:
        asked = parse(incoming.AboutWork, params)
        return await self._act("undo_hunks", asked, hunks=asked.hunks)

    async def _stage(self, params: object) -> _Json:
        return await self._act("stage", parse(incoming.AboutWork, params))

    async def _act(self, method: str, asked: incoming.AboutWork, **more: object) -> _Json:
        with self._editor.rooted_at(file_in(asked)) as client:
            return await call(self._hub, client, method, {"client": asked.agent, "paths": asked.paths, **more})


def _files(root: str, work: _Json) -> list[_Json]:
    """A file whose work is all entangled is listed too, with no hunks."""
    files = {file["path"]: file for file in work["files"]}
    tangles: dict[str, list[_Json]] = {}
    for tangle in work["entangled"]:
        tangles.setdefault(tangle["path"], []).append({"with": tangle["with"], "line": tangle["line"]})
    nothing = {"status": "updated", "added": 0, "removed": 0}
    return [
        {
            **(file := files.get(path, nothing)),
            "path": path,
            "uri": Path(root, path).as_uri(),
            "hunks": [_hunk(hunk) for hunk in file.get("hunks", ())],
            "entangled": tangles.get(path, []),
        }
        for path in sorted(files.keys() | tangles.keys())
    ]


def _hunk(hunk: _Json) -> _Json:
    old, new = hunk["old"], hunk["new"]
    preview = (new.strip() or old.strip())[:_MAX_PREVIEW].partition("\n")[0].strip()
    return {"id": hunk["id"], "line": hunk["line"], "added": _lines(new), "removed": _lines(old), "preview": preview}


def _lines(text: str) -> int:
    return text.removesuffix("\n").count("\n") + 1 if text else 0
