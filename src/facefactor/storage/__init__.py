"""The gallery's SQLite file: its format, migrations and tables. Start with `schema.py`."""
