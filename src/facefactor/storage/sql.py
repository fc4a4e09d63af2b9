"""Pieces of SQL that the tables share, chiefly for deleting.

Rows are deleted so that no byte of them stays in the file, without rewriting all of it.

``secure_delete`` zeroes a deleted row. But whenever SQLite rebalances a table it moves rows between
pages, and can leave copies in their unused space, which a later deletion misses. So:

- A table of small rows is written afresh. Emptying a table zeroes all its pages, and its indexes'.
- A table of bulky rows is only ever appended to and blanked, neither of which moves a row. Such a
  table must not have an index on what is secret, nor an UPDATE that makes a row longer.
"""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import closing

import numpy as np

from facefactor.linalg.arrays import Array

AMONG = "IN (SELECT value FROM json_each(?))"
"""Tests against a list of any length, given as one parameter by `listed`."""


def listed(values: Iterable[object]) -> str:
    """The parameter for `AMONG`."""
    return json.dumps(values.tolist() if isinstance(values, np.ndarray) else list(values))


def integers(joined: str | None) -> Array:
    """The numbers that ``group_concat`` joined, which is far quicker than reading row by row."""
    return np.fromstring(joined or "", np.int64, sep=",")


def is_sound(connection: sqlite3.Connection, table: str) -> bool:
    """Whether a table agrees with its indexes, which shows damage to any name or link in it."""
    with closing(connection.execute(f"PRAGMA integrity_check({table})")) as findings:
        return bool(findings.fetchone() == ("ok",))


def delete(connection: sqlite3.Connection, table: str, where: str, *values: object) -> bool:
    """Erase the rows that meet an SQL condition. Returns whether there were any."""
    found = connection.execute(f"SELECT 1 FROM {table} WHERE {where} LIMIT 1", values).fetchall()
    if found:
        rebuild(connection, table, where, *values)
    return bool(found)


def rebuild(connection: sqlite3.Connection, table: str, but: str = "0", *values: object) -> None:
    """Write a table afresh, all ``but`` some rows. After an UPDATE, this erases the old values."""
    query = f"CREATE TEMP TABLE kept AS SELECT * FROM {table} WHERE ({but}) IS NOT TRUE"
    connection.execute(query, values)
    connection.execute(f"DELETE FROM {table}")
    connection.execute(f"INSERT INTO {table} SELECT * FROM kept")
    connection.execute("DROP TABLE kept")


def blank(connection: sqlite3.Connection, table: str, where: str, *values: object) -> None:
    """Set all but the primary key to NULL in the rows that meet an SQL condition."""
    columns = connection.execute(f"PRAGMA table_info({table})").fetchall()
    nulls = ", ".join(f"{name} = NULL" for _, name, *_, primary in columns if not primary)
    connection.execute(f"UPDATE {table} SET {nulls} WHERE {where}", values)
