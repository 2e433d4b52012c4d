import pytest


@pytest.fixture
def team(team):
    """These tests are about syncing, so even their set-up goes through real syncs."""
    team.catch_up = team.sync
    return team
