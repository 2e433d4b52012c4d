from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from triage.people.pool.rotation import Vacancy, propose

histories = st.dictionaries(st.integers(1, 8), st.frozensets(st.integers(1, 6)), max_size=6)
vacancies = st.lists(
    st.builds(Vacancy, st.sampled_from("ABCDE"), st.integers(1, 3), histories),
    unique_by=lambda vacancy: vacancy.pattern,
)


@given(vacancies)
def test_every_seat_that_can_be_filled_goes_to_one_of_its_candidates(vacancies):
    proposal = propose(vacancies)
    for vacancy in vacancies:
        chosen = set(proposal[vacancy.pattern])
        assert chosen <= set(vacancy.candidates)
        assert len(chosen) == min(vacancy.seats, len(vacancy.candidates))


@given(vacancies)
def test_nobody_is_chosen_over_someone_who_has_waited_longer(vacancies):
    proposal = propose(vacancies)
    for vacancy in vacancies:
        last = {member: max(served, default=0) for member, served in vacancy.candidates.items()}
        chosen = proposal[vacancy.pattern]
        assert all(last[a] <= last[b] for a in chosen for b in last if b not in chosen)


@given(vacancies, st.integers(1, 20))
def test_over_the_iterations_candidates_serve_equally_to_within_one(shapes, iterations):
    vacancies = [Vacancy(v.pattern, v.seats, {m: set() for m in v.candidates}) for v in shapes]
    for number in range(1, iterations + 1):
        proposal = propose(vacancies)
        for vacancy in vacancies:
            for member in proposal[vacancy.pattern]:
                vacancy.candidates[member].add(number)
    for vacancy in vacancies:
        counts = [len(served) for served in vacancy.candidates.values()] or [0]
        assert max(counts) - min(counts) <= 1


@given(vacancies)
def test_the_order_of_the_components_does_not_matter(vacancies):
    assert propose(vacancies) == propose(vacancies[::-1])


def test_equal_candidates_share_the_components():
    proposal = propose([Vacancy(name, 1, {1: set(), 2: set()}) for name in "ABCD"])
    assert Counter(member for (member,) in proposal.values()) == {1: 2, 2: 2}
