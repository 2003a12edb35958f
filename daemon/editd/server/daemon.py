"""The daemon's life: take the socket, recover, serve, and stop cleanly."""

import asyncio
import contextlib
import gc
import logging
import os
import resource
import signal
import sys
import time
from typing import Any

from editd.protocol import VERSION, locations, settings
from editd.server.endpoint import Endpoint, SocketUnusable
from editd.server.listener import Listener
from editd.service.hub import Hub
from editd.service.tasks.background import log_failure, spawn
from editd.service.watch.refresher import POLL_S
from editd.system.linux import processes
from editd.system.linux.systemd import Supervisor
from editd.system.paths import is_transient

log = logging.getLogger("editd")

_DESCRIPTORS = 65536  # An `apply` keeps a few open for each of its files.
_PAGES_A_RELEASE = 256  # Free memory is given back once the daemon has taken this many new pages.
_SWITCH_S = 0.0001  # How soon a thread that is busy with a large file must let the event loop run.


class _JournalFormat(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        priority = 3 if record.levelno >= logging.ERROR else 4 if record.levelno >= logging.WARNING else 6
        return "\n".join(f"<{priority}>{line}" for line in super().format(record).split("\n"))


def main(*, exit_when_idle: bool) -> int:
    supervisor = Supervisor()
    _set_up_process(supervisor)
    try:
        chosen = settings.load(locations.settings_path())
        endpoint = Endpoint(locations.socket_path(), supervisor.socket)
        asyncio.run(_serve(chosen, endpoint, supervisor, exit_when_idle))
    except (settings.SettingsError, SocketUnusable) as error:
        print(f"editd: {error}", file=sys.stderr)
        return 1
    return 0


def _set_up_process(supervisor: Supervisor) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(
        _JournalFormat() if supervisor.logs_to_journal else logging.Formatter("%(asctime)s %(message)s")
    )
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    logging.getLogger().addHandler(logging.NullHandler())  # Libraries quote messages, and with them users' text.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _DESCRIPTORS)), hard))
    sys.setswitchinterval(_SWITCH_S)
    gc.set_threshold(2000, 10, 100)  # A full collection walks the whole cache, which has no cycles.
    processes.release_memory_early()


async def _serve(chosen: settings.Settings, endpoint: Endpoint, supervisor: Supervisor, exit_when_idle: bool) -> None:
    loop = asyncio.get_running_loop()
    loop.set_exception_handler(_log_loop_failure)
    hub = Hub(chosen, locations.state_folder())
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            loop.add_signal_handler(number, hub.stopping.set)
    os.chdir("/")  # Or the folder in which it started could not be unmounted.
    hub.saver.recover()
    hub.agents.restore()
    gc.freeze()  # What has been imported is here to stay, and the collector need not walk it again.
    listener = Listener(hub)
    try:
        await listener.start(endpoint.listen())
        log.info("editd %s is listening on %s.", VERSION, endpoint.path)
        supervisor.notify("READY=1")
        spawn(_tend(hub, endpoint, listener, exit_when_idle))
        if supervisor.watchdog_s:
            spawn(_ping(supervisor))
        await hub.stopping.wait()
        supervisor.notify("STOPPING=1")
    finally:
        endpoint.remove()
    await listener.stop()
    await hub.backups.close()
    hub.history.close()
    log.info("Stopped.")


def _log_loop_failure(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """asyncio's own message is left out: it may quote a callback's arguments."""
    error = context.get("exception")
    if isinstance(error, OSError) and is_transient(error):
        log.error("The event loop ran short of a resource (%s).", os.strerror(error.errno or 0))
    elif error:
        log_failure("A callback", error)


async def _tend(hub: Hub, endpoint: Endpoint, listener: Listener, exit_when_idle: bool) -> None:
    pause, faults = POLL_S, 0
    while await asyncio.sleep(pause, True) and not hub.stopping.is_set():
        with contextlib.suppress(OSError):  # Such as descriptors running out. The next poll tries again.
            pause = hub.poll()
        if (now := resource.getrusage(resource.RUSAGE_SELF).ru_minflt) - faults > _PAGES_A_RELEASE:
            faults = now
            processes.release_free_memory()
        if not endpoint.is_in_place():
            log.warning("The socket was removed or replaced, so no client can find this daemon any more.")
            hub.stopping.set()
        elif exit_when_idle and time.monotonic() - listener.idle_since() > hub.settings.daemon.idle_exit_s:
            hub.stopping.set()


async def _ping(supervisor: Supervisor) -> None:
    """On the event loop, so that the pings stop if it hangs."""
    while True:
        supervisor.notify("WATCHDOG=1")
        await asyncio.sleep(supervisor.watchdog_s / 3)
