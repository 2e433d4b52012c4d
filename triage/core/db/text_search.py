"""Text search that gives the same rows on SQLite and PostgreSQL."""

import re

import sqlalchemy as sa


def contains(column: sa.SQLColumnExpression[str], word: str) -> sa.ColumnElement[bool]:
    """Return a case-insensitive substring condition. No character is a wildcard."""
    # LIKE and lower() fold only ASCII on SQLite, and depend on the locale on PostgreSQL.
    return column.regexp_match("".join(map(_in_any_case, word)))


def _in_any_case(character: str) -> str:
    forms = {character, character.lower(), character.upper(), character.upper().lower()}
    letters = sorted(form for form in forms if len(form) == 1)
    return f"[{''.join(letters)}]" if len(letters) > 1 else re.escape(character)
