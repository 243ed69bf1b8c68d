"""What was learnt of files, kept between reads. A locked, damaged or full cache costs time, and nothing else."""

import json
import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from eaan.files import list_as_ours
from eaan.home import cache_dir

_FILE = "photos-4.sqlite"  # raise the number when what is kept changes


def stamp(path: Path) -> list[int]:
    """Changes whenever the file may have. Tools can restore a file's size and date, but not its inode and ctime."""
    with suppress(OSError):
        status = path.stat()
        return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
    return []


def recall(keys: Iterable[str]) -> dict[str, Any]:
    query = "SELECT value FROM memo WHERE key = ?"
    with suppress(sqlite3.Error, OSError, ValueError), closing(_connect()) as database:
        database.execute("BEGIN")
        return {key: json.loads(row[0]) for key in keys for row in database.execute(query, [os.fsencode(key)])}
    return {}


def remember(values: dict[str, Any]) -> None:
    rows = [(os.fsencode(key), json.dumps(value)) for key, value in values.items()]
    with suppress(sqlite3.Error, OSError), closing(_connect()) as database, database:
        database.executemany("REPLACE INTO memo VALUES (?, ?)", rows)


def _connect() -> sqlite3.Connection:
    cache_dir().mkdir(parents=True, exist_ok=True)
    list_as_ours(cache_dir() / _FILE)
    database = sqlite3.connect(cache_dir() / _FILE)
    database.execute("CREATE TABLE IF NOT EXISTS memo (key PRIMARY KEY, value)")
    return database
