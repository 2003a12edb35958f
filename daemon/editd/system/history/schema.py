"""The tables of the current format, and the way to them from each earlier one."""

import sqlite3

FORMAT = 3

# The tables that format 1 had too, as they were then. A new store starts with them, and is migrated like an old one.
_FORMAT_1 = """
CREATE TABLE changes (
    id INTEGER PRIMARY KEY, author TEXT NOT NULL, method TEXT NOT NULL, undoes TEXT NOT NULL,
    partial INTEGER NOT NULL, undone INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE files (
    change INTEGER NOT NULL, position INTEGER NOT NULL, path BLOB NOT NULL,
    before TEXT, before_mode INTEGER NOT NULL, after TEXT, after_mode INTEGER NOT NULL,
    PRIMARY KEY (change, position)
) WITHOUT ROWID;
CREATE TABLE versions (
    id INTEGER PRIMARY KEY, path BLOB NOT NULL, hash TEXT NOT NULL, base INTEGER, chain INTEGER,
    depth INTEGER NOT NULL, prefix INTEGER NOT NULL, suffix INTEGER NOT NULL, data BLOB NOT NULL,
    UNIQUE (path, hash)
);
"""

_FORMAT_2 = """
ALTER TABLE changes ADD COLUMN inferred INTEGER NOT NULL DEFAULT 0;
ALTER TABLE changes ADD COLUMN maybe TEXT NOT NULL DEFAULT '';
ALTER TABLE changes ADD COLUMN root BLOB;
CREATE INDEX changes_by_author ON changes (author);
ALTER TABLE files ADD COLUMN moved_from BLOB;
ALTER TABLE files ADD COLUMN note INTEGER NOT NULL DEFAULT 0;
CREATE INDEX files_by_path ON files (path, change);

-- Format 1 stored a content once for each path. The first of them stays, and becomes the base in place of the others.
ALTER TABLE versions RENAME TO old_versions;
CREATE TABLE first_versions (hash TEXT PRIMARY KEY, id INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO first_versions SELECT hash, min(id) FROM old_versions GROUP BY hash;
CREATE TABLE versions (
    id INTEGER PRIMARY KEY, hash TEXT NOT NULL, base INTEGER, depth INTEGER NOT NULL, size INTEGER NOT NULL,
    prefix INTEGER NOT NULL, suffix INTEGER NOT NULL, data BLOB NOT NULL
);
INSERT INTO versions
    SELECT id, hash, (SELECT f.id FROM old_versions b JOIN first_versions f USING (hash) WHERE b.id = v.base),
        depth, length(data), prefix, suffix, data
    FROM old_versions v WHERE id IN (SELECT id FROM first_versions) ORDER BY id;
DROP TABLE old_versions;
DROP TABLE first_versions;
CREATE INDEX versions_by_hash ON versions (hash, base, depth, size);

CREATE TABLE undone_files (
    change INTEGER NOT NULL, path BLOB NOT NULL, undo INTEGER NOT NULL, PRIMARY KEY (change, path, undo)
) WITHOUT ROWID;
CREATE INDEX undone_files_by_undo ON undone_files (undo, change);
CREATE TABLE pruned (author TEXT PRIMARY KEY, latest INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE checkpoints (
    root BLOB NOT NULL, name TEXT NOT NULL, id INTEGER NOT NULL, PRIMARY KEY (root, name)
) WITHOUT ROWID;
CREATE TABLE marks (digest TEXT PRIMARY KEY, value TEXT NOT NULL, time INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE backups (
    id INTEGER PRIMARY KEY, root BLOB NOT NULL, started INTEGER NOT NULL, seen INTEGER NOT NULL,
    complete INTEGER NOT NULL DEFAULT 0,
    files INTEGER NOT NULL DEFAULT 0, skipped INTEGER NOT NULL DEFAULT 0, bytes INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE manifest (
    path BLOB PRIMARY KEY, backup INTEGER NOT NULL, hash TEXT, mode INTEGER NOT NULL, size INTEGER NOT NULL,
    inode INTEGER NOT NULL, stamp INTEGER, change INTEGER NOT NULL, in_git INTEGER NOT NULL, unlisted INTEGER NOT NULL
) WITHOUT ROWID;
"""

# Triggers keep each backup's totals, so that asking for them costs nothing in a large tree.
_COUNT = """
    UPDATE backups SET files = files {sign} ({row}.hash NOT NULL), skipped = skipped {sign} ({row}.hash IS NULL),
        bytes = bytes {sign} {row}.size * ({row}.hash NOT NULL)
    WHERE id = {row}.backup AND NOT {row}.unlisted;
"""
_ADD, _SUBTRACT = _COUNT.format(sign="+", row="new"), _COUNT.format(sign="-", row="old")
_TRIGGERS = f"""
CREATE TRIGGER manifest_inserted AFTER INSERT ON manifest BEGIN {_ADD} END;
CREATE TRIGGER manifest_deleted AFTER DELETE ON manifest BEGIN {_SUBTRACT} END;
CREATE TRIGGER manifest_updated AFTER UPDATE ON manifest
    WHEN (old.backup, old.size, old.unlisted, old.hash IS NULL)
        != (new.backup, new.size, new.unlisted, new.hash IS NULL)
    BEGIN {_SUBTRACT} {_ADD} END;
"""

_FORMAT_3 = """
ALTER TABLE files ADD COLUMN time INTEGER NOT NULL DEFAULT 0;
ALTER TABLE backups ADD COLUMN identity TEXT NOT NULL DEFAULT '';
ALTER TABLE backups ADD COLUMN repository BLOB NOT NULL DEFAULT X'';
ALTER TABLE backups ADD COLUMN head TEXT NOT NULL DEFAULT '';
ALTER TABLE backups ADD COLUMN outrun INTEGER NOT NULL DEFAULT 0;
CREATE INDEX manifest_without_copy ON manifest (backup, size) WHERE hash IS NULL AND NOT unlisted;
CREATE TABLE labels (name TEXT PRIMARY KEY, label TEXT NOT NULL) WITHOUT ROWID;
"""

_STEPS = (_FORMAT_1, _FORMAT_2 + _TRIGGERS, _FORMAT_3)


def migrate(db: sqlite3.Connection, found: int) -> None:
    """Brings a store of format `found` up to date. It is one transaction, so a kill or a full disk changes nothing."""
    db.executescript(f"BEGIN IMMEDIATE; {''.join(_STEPS[found:])} PRAGMA user_version = {FORMAT}; COMMIT")
    db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")
