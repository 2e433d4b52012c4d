import pytest
import sqlalchemy as sa

from triage.core.db import db


@pytest.fixture
def steps_of(team):
    if db.engine.dialect.name != "sqlite":
        pytest.skip("It counts the steps of SQLite's virtual machine.")
    steps = []

    def watch(connection, *_):
        connection.set_progress_handler(lambda: steps.append(None), 10)

    def steps_of(work):
        sa.event.listen(sa.Pool, "checkout", watch)
        try:
            db.session.rollback()
            steps.clear()
            work()
            return 10 * len(steps)
        finally:
            sa.event.remove(sa.Pool, "checkout", watch)

    return steps_of
