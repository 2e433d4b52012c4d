import logging
from typing import get_args

import pytest

from tests.privacy.onlooker import Onlooker
from tests.support.chat import Room
from tests.support.team import ALICE, BOB
from triage.notifications.settings import ChatNotification
from triage.people.pool.roster.roster_file import RosterEntry


@pytest.fixture
def onlooker(team, mailbox, caplog):
    """Of a team in which Alice gets every bug, and chat every notice."""
    caplog.set_level(logging.WARNING, "mail.log")  # The test's own mail server.
    caplog.set_level(logging.DEBUG)
    team.add_members(RosterEntry("Alice", ALICE, capacity=50), RosterEntry("Bob", BOB, capacity=0))
    with Room() as room:
        team.configure(chat={"webhook_url": room.url, "notices": get_args(ChatNotification)})
        yield Onlooker(team, mailbox, room, caplog)
