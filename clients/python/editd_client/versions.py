"""Compares the versions of a client and a daemon."""


def is_older(version: str, other: str) -> bool:
    return version != other and _release(version) < _release(other)


def _release(version: str) -> tuple[list[int], bool]:
    """The numbers of a version, and whether it is final: 1.2rc1 comes before 1.2."""
    suffix = version.lstrip("0123456789.")
    numbers = [int(part) for part in version.removesuffix(suffix).split(".") if part]
    return numbers + [0] * (4 - len(numbers)), not suffix or suffix.startswith(("+", "post"))
