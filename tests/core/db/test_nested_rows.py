from datetime import UTC, date, datetime

import pytest
import sqlalchemy as sa

from triage.cases.enums import State
from triage.core.db import db, stored_enum, transaction
from triage.core.db.base import UtcDateTime
from triage.core.db.nested_rows import nested_rows

pytestmark = pytest.mark.postgresql

TABLE = sa.Table(
    "sample",
    sa.MetaData(),
    sa.Column("number", sa.BigInteger),
    sa.Column("text", sa.Text),
    sa.Column("flag", sa.Boolean),
    sa.Column("amount", sa.Double),
    sa.Column("time", UtcDateTime),
    sa.Column("day", sa.Date),
    sa.Column("state", stored_enum(State)),
)
ROW_TYPE = tuple[
    int, str | None, bool | None, float | None, datetime | None, date | None, State | None
]
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
ROWS = [
    (2**62 + 1, 'a "b" \\ \n\t<é😀>', True, 0.1 + 0.2, NOON, NOON.date(), State.WAITING),
    (4, "null", False, 1.7976931348623e308, NOON.replace(microsecond=120), None, None),
    (3, "[1]", None, -2.0, None, None, None),
    (2, "", None, 1 / 3e9, None, None, None),
    (1, None, None, None, None, None, None),
]


def test_nested_rows_equal_the_stored_ones_in_the_order_asked_for(team):
    with transaction():
        TABLE.create(db.session.connection())
        db.session.execute(TABLE.insert().values(ROWS[::-1]))
    query = TABLE.select().order_by(TABLE.c.number.desc())
    columns = nested_rows(ROW_TYPE, query), nested_rows(ROW_TYPE, query.where(sa.false()))
    rows, none = db.session.execute(sa.select(*columns)).one()
    assert (rows, none) == (ROWS, [])
    assert (rows[0][2], rows[0][6]) == (True, State.WAITING)
    assert (type(rows[0][2]), type(rows[0][6])) == (bool, State)
