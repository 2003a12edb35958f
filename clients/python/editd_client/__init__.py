"""The Python SDK and command line of editd. docs/reference/sdk.md is the manual."""

# Modules on the way to `editd read` and `editd mcp` define this themselves, since importing `typing` is slow.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from editd_client.errors import *  # noqa: F403
    from editd_client.sdk import Client as Client
    from editd_client.sdk import Notification as Notification
else:

    def __getattr__(name):
        """Loads the SDK on first use, so that the command line and the relays do not pay for it."""
        # `from editd_client import codec` asks here too, before Python looks for the submodule.
        if name == "__all__" or name[:1].isupper():
            from importlib import import_module

            errors = import_module("editd_client.errors")
            if name == "__all__":
                return ["Client", "Notification", *errors.__all__]
            if name in ("Client", "Notification"):
                return getattr(import_module("editd_client.sdk"), name)
            if name in errors.__all__:
                return getattr(errors, name)
        raise AttributeError(f"module 'editd_client' has no attribute {name!r}")
