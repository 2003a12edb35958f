"""One option of a command."""


class Option:
    """`flags` sets the value `name`. Without `takes`, the word for its value, it is a switch that sets `gives`."""

    def __init__(
        self,
        flags: str,
        about: str,
        takes: str = "",
        *,
        name: str = "",
        gives: object = True,
        choices: tuple[str, ...] = (),
        repeats: bool = False,
        listed: bool = True,
    ) -> None:
        self.flags = flags.split()
        self.about = about
        self.takes = takes
        self.name = name or self.flags[-1].lstrip("-").replace("-", "_")
        self.gives = gives
        self.choices = choices
        self.repeats = repeats
        self.listed = listed
