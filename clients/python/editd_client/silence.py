"""The error for a daemon that accepts a connection and then says nothing.

It is not in `link`, because a relay that runs through an upgrade keeps the old `link`, and loads the new `lifecycle`.
"""

from editd_client.link import unreachable


def silent(address: str) -> Exception:
    return unreachable(f"The daemon on {address} does not answer. Run `editd doctor`.")
