"""protect, unprotect, pause, unpause, trust, untrust and release."""

from editd.protocol import replies
from editd_client.cli.colors import DIM
from editd_client.cli.grammar import Usage, Values, require_filled
from editd_client.cli.job import Job
from editd_client.cli.streams import out, say


def protect(values: Values) -> int | None:
    return _job(values).answer("protect", _show_protected, paths=[])


def unprotect(values: Values) -> int | None:
    return _job(values).answer("unprotect", _show_protected)


def pause(values: Values) -> int | None:
    return _job(values).answer("pause", _show_paused)


def unpause(values: Values) -> int | None:
    return _job(values).answer("unpause", _show_paused)


def trust(values: Values) -> int | None:
    return _job(values).answer("trust", _show_trust)


def untrust(values: Values) -> int | None:
    return _job(values).answer("untrust", _show_trust)


def release(values: Values) -> int | None:
    if not values.get("force"):
        raise Usage("A command holds no reservations of its own. Add --force to end other clients'.")
    return _job(values).answer("release", _show_released)


def _job(values: Values) -> Job:
    require_filled(values)
    return Job(values)


def _show_protected(job: Job, reply: replies.Protected) -> int:
    for path in reply["protected"]:
        reason = reply["reasons"].get(path)
        out(f"protected {job.paths.shown(path)}{job.paint(DIM, f' ({reason})') if reason else ''}\n")
    if not reply["protected"]:
        say("Nothing is protected here.")
    return _exit_status(reply.get("hint"))


def _show_paused(job: Job, reply: replies.Paused) -> int:
    out("".join(f"paused {name}\n" for name in reply["paused"]))
    if reply.get("all"):
        say("This workspace is paused, also for agents that start later, until `editd unpause`.")
    elif not reply["paused"]:
        say("No running agent is paused here.")
    return _exit_status(reply.get("hint"))


def _show_trust(job: Job, reply: replies.Trust) -> None:
    out(f"{'trusted' if reply['trusted'] else 'untrusted'} {reply['root']}\n")
    if reply["needs_trust"]:
        lead = "Agents' requests may now start these:" if reply["trusted"] else "Agents' requests do not start these:"
        say("\n  ".join([lead, *reply["needs_trust"]]))


def _show_released(job: Job, reply: replies.Released) -> None:
    out("".join(f"released {path}\n" for path in reply["released"]))
    if not reply["released"]:
        say("Nothing was reserved there.")


def _exit_status(hint: str | None) -> int:
    """A hint says that a path or a name matched nothing, which makes the command fail."""
    if hint:
        say(hint)
    return 1 if hint else 0
