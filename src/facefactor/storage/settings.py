"""The one row of the table ``gallery``."""

import sqlite3
from dataclasses import astuple, dataclass


@dataclass(frozen=True)
class Settings:
    cropped: bool
    method: str
    models: str | None
    """The folder of weights that was last named."""
    revision: int = 0
    """Drawn at random with every change, so that even a restored copy cannot repeat one."""


def read_settings(connection: sqlite3.Connection) -> Settings | None:
    """None if the gallery is being made, or is damaged."""
    rows = connection.execute("SELECT cropped, method, models, revision FROM gallery").fetchall()
    return (
        Settings(bool(rows[0][0]), *rows[0][1:]) if rows and isinstance(rows[0][3], int) else None
    )


def remember_models(connection: sqlite3.Connection, models: str) -> None:
    """Change the folder of weights alone, which is no new revision."""
    connection.execute("UPDATE gallery SET models = ?", (models,))


def write_settings(connection: sqlite3.Connection, settings: Settings) -> None:
    """Store the settings as a new revision."""
    connection.execute("DELETE FROM gallery")
    connection.execute("INSERT INTO gallery VALUES (?, ?, ?, random())", astuple(settings)[:3])
