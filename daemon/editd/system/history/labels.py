"""Each agent's label. It may quote a prompt, so it is stored only for as long as some record names its agent."""

import sqlite3

# `maybe` holds names with line breaks between them.
_HAS_RECORD = """(
    EXISTS (SELECT 1 FROM changes WHERE author = {name}) OR EXISTS (
        SELECT 1 FROM changes WHERE author = 'disk'
        AND instr(char(10) || maybe || char(10), char(10) || {name} || char(10))
    ))"""


def put(db: sqlite3.Connection, name: str, label: str) -> bool:
    """False, and nothing is stored, if the agent has no record."""
    sql = f"INSERT OR REPLACE INTO labels SELECT ?1, ?2 WHERE {_HAS_RECORD.format(name='?1')}"
    return db.execute(sql, (name, label)).rowcount > 0


def load(db: sqlite3.Connection) -> dict[str, str]:
    return dict(db.execute("SELECT name, label FROM labels"))


def drop_unused(db: sqlite3.Connection) -> None:
    db.execute(f"DELETE FROM labels WHERE NOT {_HAS_RECORD.format(name='name')}")
