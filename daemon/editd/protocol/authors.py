"""The name under which a person's commands are recorded.

It is one name for all of them, so that one command's lines are not entangled with the next one's. It is not "you"
itself, since agents read it too. No other client can have it: their names end in hexadecimal digits.
"""

PERSON = "cli-user"
YOU = "you"


def for_person(name: str) -> str:
    return YOU if name == PERSON else name


def in_sentence(text: str) -> str:
    """A message of the daemon, for the person."""
    return text.replace(f"by {PERSON}", f"by {YOU}").replace(f"with {PERSON}", f"with {YOU}")
