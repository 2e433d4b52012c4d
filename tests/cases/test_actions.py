import pytest

from tests.support.team import ALICE, BOB, CORY, ERIN, LAYOUT_OWNER, TAG, TESS, on_both_sites
from triage.cases import queries
from triage.lib.errors import InputError
from triage.people.accounts.models import Role
from triage.people.pool.roster.roster_file import RosterEntry


@on_both_sites
def test_bugzilla_shows_every_step(team):
    bug = team.assigned_bug(f"[gfx] {TAG} x")
    assert team.shown(bug) == (f"[gfx] {TAG} x", ALICE, [])

    team.analyze(bug, priority="p3", next_steps="It is the reflow.")
    team.catch_up()
    assert team.shown(bug) == ("[gfx] [qf:analyzed] x", ALICE, [])
    assert team.site.bug(bug)["component"] == "Layout"

    team.send_back(bug, reason="Which frame?")
    team.catch_up()
    assert team.shown(bug) == (f"[gfx] {TAG} x", ALICE, [])

    team.analyze(bug, priority="p3", next_steps="The table frame.")
    team.approve(bug, priority="p1", note="A top site.")
    assert team.sync().is_complete
    assert team.shown(bug) == ("[gfx] [qf:p1] x", LAYOUT_OWNER, [])

    assigned, first, sent_back, second, approved = team.our_comments(bug)
    assert f"Alice ({ALICE}) is asked to profile" in assigned
    assert all(part in first for part in (ALICE, "Core::Layout", "It is the reflow.", "[qf:p3]"))
    assert all(part in sent_back for part in (TESS, "Which frame?"))
    assert "The table frame." in second
    assert all(part in approved for part in (TESS, "[qf:p1]", "A top site."))
    assert team.sync().happenings == []


def test_each_action_is_audited_and_earlier_analyses_survive(team):
    bug = team.assigned_bug()
    team.analyze(bug, next_steps="First try.")
    team.send_back(bug)
    team.analyze(bug, next_steps="Second try.")
    team.approve(bug)

    assert team.events(bug)[1:] == [
        ("assigned", "Perf Triage"),
        ("analyzed", "Alice"),
        ("sent_back", "Tess"),
        ("assigned", "Perf Triage"),
        ("analyzed", "Alice"),
        ("approved", "Tess"),
    ]
    history = queries.history_of(team.case(bug))
    assert [e.analysis.text for e in history if e.analysis] == ["First try.", "Second try."]


def test_a_suggestion_never_sets_the_priority(team):
    bug = team.analyzed_bug()
    assert (team.case(bug).suggested_priority, team.case(bug).priority) == ("p1", None)
    assert team.shown(bug)[0] == "[qf:analyzed]"


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({"component": " "}, "component", "Enter the component"),
        ({"component": "Core::Layuot"}, "component", "did you mean Core::Layout?"),
        ({"component": "Menus"}, "component", "did you mean Firefox::Menus?"),
        ({"component": "Firefox::Untriaged"}, "component_reason", "give a reason"),
        ({"next_steps": " \n"}, "next_steps", "Enter the next steps"),
        ({"next_steps": "x" * 30_001}, "next_steps", "30,000 or fewer"),
        ({"priority": ""}, "priority", "Choose a priority"),
        ({"priority": "p2"}, "priority", "not a priority here"),
        ({"by": BOB}, None, "assigned to Alice, not Bob"),
        ({"seen": 0}, None, "changed since you loaded it"),
    ],
)
def test_a_faulty_analysis_is_refused_and_changes_nothing(team, fields, field, words):
    bug = team.assigned_bug()
    before = team.events(bug), team.write_states(bug)
    with pytest.raises(InputError, match=words) as refusal:
        team.analyze(bug, **fields)
    assert refusal.value.field == field
    assert (team.events(bug), team.write_states(bug)) == before


def test_an_unknown_component_is_accepted_with_a_reason(team):
    bug = team.assigned_bug()
    team.analyze(bug, component="core :: performance", component_reason="It is everywhere.")
    team.catch_up()
    assert "Core::Performance (It is everywhere.)" in team.our_comments(bug)[-1]


def test_a_retired_component_cannot_be_chosen(team):
    team.site.add_component("Core", "Plug-ins", is_active=False)
    bug = team.assigned_bug()
    with pytest.raises(InputError, match="no component"):
        team.analyze(bug, component="Core::Plug-ins")


def test_an_action_in_the_wrong_state_is_refused(team):
    bug = team.assigned_bug()
    with pytest.raises(InputError, match="is with its profiler, so it cannot be approved"):
        team.approve(bug)
    team.analyze(bug)
    with pytest.raises(InputError, match="awaits a decision, so it cannot be analyzed"):
        team.analyze(bug)
    team.approve(bug)
    with pytest.raises(InputError, match="has been approved, so it cannot be sent back"):
        team.send_back(bug)


@pytest.mark.parametrize("member", [BOB, CORY])
def test_only_a_triager_decides(team, member):
    bug = team.analyzed_bug()
    for decide in (team.approve, team.send_back):
        with pytest.raises(InputError, match="Only a triager"):
            decide(bug, by=member)


def test_approving_ones_own_analysis_takes_a_setting(team):
    team.add_members(RosterEntry("Alice", ALICE, roles=(Role.PROFILER, Role.TRIAGER)))
    bug = team.analyzed_bug()
    with pytest.raises(InputError, match="another triager must approve"):
        team.approve(bug, by=ALICE)
    team.configure(review={"self_approval": True})
    assert team.approve(bug, by=ALICE).state == "approved"


def test_a_send_back_needs_a_reason(team):
    with pytest.raises(InputError, match="Enter the reason"):
        team.send_back(team.analyzed_bug(), reason=" ")


def test_a_send_back_may_exceed_capacity(team):
    team.add_members(RosterEntry("Alice", ALICE, capacity=1), RosterEntry("Bob", BOB, capacity=0))
    first, second = team.analyzed_bug(), team.assigned_bug()
    team.send_back(first)
    assert team.state(first) == team.state(second) == ("assigned", ALICE)


def test_a_send_back_goes_to_the_pool_if_its_profiler_has_left(team):
    bug = team.analyzed_bug()
    team.add_members(RosterEntry("Bob", BOB), RosterEntry("Tess", TESS), replace=True)
    team.send_back(bug)
    assert team.state(bug) == ("waiting", None)
    team.catch_up()
    assert team.shown(bug) == (TAG, BOB, [])


@pytest.mark.parametrize(
    ("owner", "shown"), [(None, (TAG, BOB, [])), (ERIN, (TAG, ERIN, [BOB]))], ids=["free", "owned"]
)
@on_both_sites
def test_reassigning_releases_the_first_profiler_and_no_sync_undoes_it(team, owner, shown):
    bug = team.assigned_bug(assigned_to=owner)
    team.reassign(bug, BOB)
    team.catch_up()
    team.catch_up()
    assert team.state(bug) == ("assigned", BOB)
    assert team.shown(bug) == shown


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"to": BOB, "by": TESS}, "Only an admin"),
        ({"to": TESS}, "not a profiler"),
        ({"to": ALICE}, "with Alice already"),
        ({"to": BOB, "reason": ""}, "Enter the reason"),
    ],
)
def test_a_faulty_reassignment_is_refused(team, fields, words):
    with pytest.raises(InputError, match=words):
        team.reassign(team.assigned_bug(), **fields)


def test_a_second_analysis_moves_the_bug_back_although_the_first_is_still_on_its_way(team):
    bug = team.assigned_bug(component="Core::Graphics")
    team.analyze(bug, component="Core::Layout")
    team.send_back(bug)
    team.analyze(bug, component="Core::Graphics")
    team.catch_up()
    assert team.site.bug(bug)["component"] == "Graphics"
