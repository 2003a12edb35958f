"""`editd doctor`."""

from collections.abc import Callable, Iterator
from pathlib import Path

from editd_client.cli.colors import GREEN, RED, YELLOW, Paint
from editd_client.cli.grammar import Values
from editd_client.cli.job import print_json
from editd_client.cli.streams import out
from editd_client.errors import EditdError
from editd_client.install import checks, host_checks
from editd_client.install.checks import Finding
from editd_client.root import find_root

_CHECKS = {
    "socket": checks.socket,
    "daemon": checks.daemon,
    "settings": checks.config,
    "state": checks.state,
    "service": checks.service,
    "inotify": checks.inotify,
    "filesystem": checks.filesystem,
    "trust": checks.trust,
    "hosts": host_checks.agent_hosts,
    "plugins": checks.plugins,
}
_COLORS = {"ok": GREEN, "note": YELLOW, "problem": RED}


def doctor(values: Values) -> int:
    root = Path(find_root(values.get("root")))
    findings = [(name, finding) for name, check in _CHECKS.items() for finding in _findings(check, root)]
    if values.get("json"):
        print_json({"findings": [{"check": name, **finding._asdict()} for name, finding in findings]})
    else:
        paint = Paint(values.get("color", "auto"))
        for name, (level, message) in findings:
            out(f"{paint(_COLORS[level], level.ljust(7))}  {name:10}  {message}\n")
    return int(any(finding.level == "problem" for _, finding in findings))


def _findings(check: Callable[[Path], Iterator[Finding]], root: Path) -> Iterator[Finding]:
    try:
        yield from check(root)
    except EditdError as error:
        yield Finding("problem", error.message)
    except OSError as error:
        yield Finding("note", f"This could not be checked: {error}")
