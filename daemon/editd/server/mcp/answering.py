"""Runs one tool call, and makes of its reply a result that fits the host, with the client's news."""

import contextlib

from editd.protocol import arguments
from editd.protocol.errors import Refusal
from editd.protocol.methods import METHODS
from editd.server.jsonrpc import Json
from editd.server.mcp import fitting, results
from editd.server.mcp.fitting import Sizes
from editd.server.mcp.results import Form
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.service.methods import run
from editd.service.tasks.background import log_failure
from editd.service.tasks.threads import in_thread
from editd.service.view import showing


class Answerer:
    """Answers one host's calls. What the host's model will not see does not count as shown to the client."""

    def __init__(self, hub: Hub, sizes: Sizes, is_compact: bool) -> None:
        self._hub, self._sizes, self._is_compact = hub, sizes, is_compact

    async def answer(self, client: Client, tool: str, given: object) -> Json:
        """Raises nothing, since the host would then wait for ever."""
        try:
            return await self._answer(client, tool, given)
        except Exception as error:
            log_failure(f"The result of {tool}", error)
            message = f"editd failed to report on {tool}, which may have been carried out. Read the file to see."
            return Form(tool, is_refusal=True).result(results.as_reply(Refusal("io", message)))

    async def _answer(self, client: Client, tool: str, given: object) -> Json:
        client.max_size = self._sizes.text
        hub, shown = self._hub, showing.collect()
        try:
            form, reply = Form(tool, self._is_compact), await run(hub, client, tool, given)
        except Refusal as refusal:
            form, reply = Form(tool, self._is_compact, is_refusal=True), results.as_reply(refusal)
        part = reply = fitting.with_fewer_line_numbers(reply)
        room = self._room(form, given)
        result, size = await in_thread(form.laid_out, reply) if form.has_plain_lines(reply) else form.laid_out(reply)
        cut = {}
        if size > room:
            # A reply that is cut anyway makes way for news. Any other leaves the news what is left.
            part = await in_thread(fitting.fitted, form, reply, room - self._room_for_news(client, room))
            size, cut = form.size(part), fitting.cut_files(reply, part)
        if self._sizes.is_cut_by_host(size) and ("content" in part or "diff" in part):
            part, cut = fitting.for_host_to_cut(part), fitting.cut_files(reply, {})
        vouched = shown if client.sights in hub.receipts else ()
        before = {each.real: client.sights[each.real] for each in vouched if each.form == "text" or each.missed}
        await showing.note(hub.view, hub.invalidator, client, shown, cut)
        news = await hub.news.take(client, room - size, lambda: fitting.hashed_files(part))
        if news or part is not reply:
            result = form.result(part, news)
        if client.sights in hub.receipts:
            hub.receipts.add(client.sights, max((each.get("text", "") for each in result["content"]), key=len), before)
        return result

    def _room(self, form: Form, given: object) -> int:
        """A read, or a `show`, may give a size of its own."""
        if isinstance(given, dict) and "max_size" in given:
            with contextlib.suppress(Refusal):
                asked = vars(arguments.parse(METHODS[form.tool].params, given, 1))
                if "max_size" in asked:
                    return self._sizes.of_read(asked["max_size"], asked.get("outline", False))
        return self._sizes.result

    def _room_for_news(self, client: Client, room: int) -> int:
        return room // 8 if self._hub.news.may_have_some(client) else 0
