from tests.support.team import ALICE, BOB, CAST, CORY, NOBODY, TAG, TESS
from triage.people.pool.roster.roster_file import RosterEntry
from triage.people.pool.terms import start_iteration

GRAPHICS = "Core::Graphics"


def profilers(team, bugs):
    return [team.state(bug)[1] for bug in bugs]


def test_bugs_go_round_robin_up_to_capacity_and_the_rest_wait_with_a_reason(team):
    bugs = [team.file() for _ in range(5)]
    team.catch_up()
    assert profilers(team, bugs) == [ALICE, BOB, ALICE, BOB, None]
    reason = team.case(bugs[-1]).state_reason
    assert reason == "Nobody in the pool is free. Alice is full; Bob is full."


def test_an_analysis_frees_a_slot(team):
    bugs = [team.file() for _ in range(5)]
    team.catch_up()
    team.analyze(bugs[1])
    team.catch_up()
    assert team.state(bugs[-1]) == ("assigned", BOB)


def test_the_order_survives_restarts_roster_changes_and_iterations(team):
    team.analyzed_bug()
    team.configure()
    team.add_members(RosterEntry("Bob", BOB, capacity=5), RosterEntry("Alice", ALICE, capacity=5))
    start_iteration()
    assert profilers(team, [team.assigned_bug() for _ in range(3)]) == [BOB, ALICE, BOB]


def test_a_key_component_waits_for_its_representative_until_it_overflows(team):
    team.add_members(RosterEntry("Bob", BOB, ("Core::Graph*",), capacity=1))
    first, second = team.file(component=GRAPHICS), team.file(component=GRAPHICS)
    team.catch_up()
    team.wait(days=6, hours=23)
    team.catch_up()
    assert profilers(team, [first, second]) == [BOB, None]
    team.wait(hours=1)
    team.catch_up()
    assert team.state(second) == ("assigned", ALICE)


def test_an_inherited_bug_does_not_overflow_on_the_first_day(team):
    team.add_members(RosterEntry("Bob", BOB, (GRAPHICS,), capacity=0))
    bug = team.assigned_bug(component=GRAPHICS, creation_time="2019-01-01T00:00:00Z")
    assert team.state(bug) == ("waiting", None)


def test_urgent_bugs_go_first_and_then_the_longest_tagged(team):
    team.add_members(RosterEntry("Alice", ALICE, capacity=3), RosterEntry("Bob", BOB, capacity=0))
    release = team.file("")
    team.configure(bugzilla={"release_criteria": [release]})
    tagged_last, tagged_first = team.file(""), team.file()
    team.edit(tagged_last, whiteboard=TAG)
    already_p1, blocker = team.file(f"[qf:p1]{TAG}"), team.file(blocks=[release])
    team.catch_up()
    assert profilers(team, [already_p1, blocker, tagged_first, tagged_last]) == [ALICE] * 3 + [None]


def test_the_weekly_limit_holds_back_new_bugs(team):
    team.configure(pool={"weekly_limit": 1})
    bugs = [team.file() for _ in range(3)]
    team.catch_up()
    assert profilers(team, bugs) == [ALICE, BOB, None]
    team.wait(days=7)
    team.catch_up()
    assert team.state(bugs[-1]) == ("assigned", ALICE)


def test_a_bug_that_a_profiler_owns_is_theirs_without_a_write(team):
    team.add_members(RosterEntry("Bob", BOB, capacity=0))
    bug = team.assigned_bug(assigned_to=BOB)
    assert team.state(bug) == ("assigned", BOB)
    team.analyze(bug)
    team.approve(bug)
    team.catch_up()
    assert team.shown(bug) == ("[qf:p1]", BOB, [])
    assert team.write_states(bug) == [("analyze", "sent"), ("approve", "sent")]


def test_being_a_components_default_assignee_is_not_owning(team):
    team.site.add_component("Core", "Graphics", default_assignee=BOB)
    bug = team.assigned_bug(component=GRAPHICS, assigned_to=BOB)
    assert team.shown(bug) == (TAG, ALICE, [])


def test_an_overdue_iteration_keeps_serving(team):
    team.wait(weeks=13)
    bug = team.file()
    assert any("has no successor" in warning for warning in team.sync().warnings)
    assert team.state(bug) == ("assigned", ALICE)


def test_a_leavers_bugs_are_handed_over_on_record(team):
    bug = team.assigned_bug()
    team.add_members(*CAST[1:], replace=True)
    happenings = team.sync().happenings
    assert happenings[0].note == "Alice has left the pool."
    assert team.shown(bug) == (TAG, BOB, [])


def test_a_leavers_bug_is_released_even_if_nobody_is_free(team):
    bug = team.assigned_bug()
    team.add_members(RosterEntry("Tess", TESS), RosterEntry("Cory", CORY), replace=True)
    team.catch_up()
    team.catch_up()
    assert (team.state(bug), team.shown(bug)) == (("waiting", None), (TAG, NOBODY, []))


def test_r7_login_and_address_may_differ(team):
    team.site.add_user("ally@bugs.example.org")
    team.add_members(RosterEntry("Alice", ALICE, login="ally@bugs.example.org"))
    bug = team.assigned_bug()
    assert team.state(bug) == ("assigned", ALICE)
    assert team.shown(bug)[1] == "ally@bugs.example.org"
    assert ALICE not in team.our_comments(bug)[0]


def test_r7_an_unknown_login_is_flagged_before_its_first_assignment(team):
    team.add_members(RosterEntry("Alice", ALICE, login="typo@example.org"))
    bug = team.file()
    warnings = team.sync().warnings
    assert warnings == ["Alice can be given no bugs: Bugzilla has no account typo@example.org."]
    assert team.state(bug) == ("assigned", BOB)

    team.add_members(RosterEntry("Alice", ALICE, login=ALICE))
    assert team.state(team.assigned_bug()) == ("assigned", ALICE)


def test_a_disabled_account_gets_no_bug_although_bugzilla_would_accept_it(team):
    team.site.add_user(ALICE, disabled=True)
    assert team.state(team.assigned_bug()) == ("assigned", BOB)


def test_a_leaver_is_released_although_a_send_back_to_them_is_on_its_way(team):
    bug = team.analyzed_bug(assigned_to=CORY)
    team.send_back(bug)
    team.add_members(*CAST[2:], replace=True)
    team.catch_up()
    assert (team.state(bug), team.shown(bug)) == (("waiting", None), (TAG, CORY, []))


def test_an_analysis_is_due_after_ten_working_days_and_a_preview_is_never_due(team):
    bug = team.assigned_bug()
    assert str(team.case(bug).due_on) == "2026-03-18"
    team.analyze(bug)
    assert team.case(bug).due_on is None
    team.configure(bugzilla={"write": False})
    assert team.case(team.assigned_bug()).due_on is None
