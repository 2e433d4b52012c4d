import random
import zlib
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from statistics import fmean

import pytest

from triage.evidence.hints.text import calibration, corpus
from triage.evidence.hints.text.examples import MAX_SUMMARY_LENGTH, BugQuery, TrainingBug
from triage.evidence.hints.text.model import FORMAT_VERSION, TextModel
from triage.evidence.settings import HintsSettings

START = datetime(2020, 1, 1, tzinfo=UTC)
TOPICS = {
    "Layout": ["reflow", "table", "flexbox", "float", "margin", "inline"],
    "Media": ["video", "playback", "audio", "codec", "decoder", "stream"],
    "Networking": ["socket", "request", "proxy", "handshake", "cookie", "header"],
    "Storage": ["sqlite", "quota", "database", "vacuum", "disk", "journal"],
}
FILLER = ["slow", "janky", "hangs", "when", "loading", "large", "page", "startup", "often"]


def day(number):
    return START + timedelta(days=number)


def tracker(count, *, seed=0, truthful=1.0):
    """Bugs of which that share is labelled by its topic, and the rest at random."""
    chance, bugs = random.Random(seed), []
    for number in range(count):
        topic = chance.choice(list(TOPICS))
        words = chance.sample(TOPICS[topic], 2) + chance.sample(FILLER, 3)
        label = topic if chance.random() < truthful else chance.choice(list(TOPICS))
        bugs.append(TrainingBug(number, " ".join(words), day(number), "Core", label))
    return bugs


def bugs_of(*pairs):
    return [TrainingBug(n, text, day(n), None, label) for n, (text, label) in enumerate(pairs)]


def names(model, summary, **more):
    return [guess.name for guess in model.rank([BugQuery(summary, **more)])[0]]


@pytest.fixture(scope="module")
def model():
    return TextModel.train(tracker(80))


def test_it_ranks_by_the_summary(model):
    (guesses,) = model.rank([BugQuery("The VideoDecoder stalls")], count=10)
    assert guesses[0].name == "Core::Media"
    assert sorted(guess.component for guess in guesses) == list(TOPICS)
    chances = [guess.chance for guess in guesses]
    assert chances == sorted(chances, reverse=True)
    assert 0.5 < sum(chances[:3]) <= 1 + 1e-9


def test_it_suggests_only_when_sure(model):
    threshold = HintsSettings().threshold
    assert [guess.name for guess in model.suggest(BugQuery("slow table reflow"), threshold)] == [
        "Core::Layout"
    ]
    for summary in ("Bookmarks vanish", "", "?!", "\ud800\x00"):
        assert len(names(model, summary)) == 3
        assert model.suggest(BugQuery(summary), threshold) == []


@pytest.mark.parametrize("truthful", [0, 0.5, 1])
def test_chances_say_how_often_it_is_right_less_a_margin_for_drift(truthful, monkeypatch):
    bugs = tracker(700, truthful=truthful)
    model, queries = TextModel.train(bugs[:400]), [BugQuery(b.summary, b.filed) for b in bugs[400:]]
    cautious = model.rank(queries[:1])[0][0]
    monkeypatch.setattr(calibration, "_DRIFT_SLOPE", 1)
    monkeypatch.setattr(calibration, "_DRIFT_OFFSET", 0)
    best = [guesses[0] for guesses in model.rank(queries)]
    assert cautious.component == best[0].component
    assert cautious.chance < best[0].chance
    right = fmean(g.component == bug.component for g, bug in zip(best, bugs[400:], strict=True))
    # Three standard errors of the difference between 200 trials and 300 answers.
    assert fmean(guess.chance for guess in best) == pytest.approx(right, abs=0.14)


def test_a_component_whose_guesses_were_wrong_is_trusted_less():
    bugs = tracker(400)
    # Both names turn up in summaries, but only one bug in three that says "backup" is about it.
    for n in range(0, len(bugs), 8):
        bugs[n] = replace(bugs[n], summary=f"printing {n}", component="Printing")
        label = bugs[n + 1].component if n % 3 else "Backup"
        bugs[n + 1] = replace(bugs[n + 1], summary=f"backup {n}", component=label)
    queries = [BugQuery("printing 999"), BugQuery("backup 999")]
    (printing, *_), (backup, *_) = TextModel.train(bugs).rank(queries)
    assert (printing.component, backup.component) == ("Printing", "Backup")
    assert printing.chance > 0.8 > 0.6 > backup.chance


def test_a_component_has_one_place_and_all_its_votes_whatever_its_product_or_case():
    words = ["alpha", "bravo", "delta", "gamma", "kappa", "omega", "sigma"]
    labels = [("Core", "Layout"), (None, "layout"), ("Firefox", "Layout"), (None, "Layout")]
    for place in (1, 3, 5):
        labels.insert(place, ("Core", "Media"))
    model = TextModel.train(
        TrainingBug(number, f"scrolling {word}", START, *label)
        for number, (word, label) in enumerate(zip(words, labels, strict=True))
    )
    assert [guess.component for guess in model.rank([BugQuery("scrolling")])[0]] == [
        "Layout",
        "Media",
    ]
    assert names(model, "scrolling alpha") == ["Core::Layout", "Core::Media"]
    assert names(model, "scrolling sigma") == ["Layout", "Core::Media"]
    assert names(model, "scrolling kappa") == ["Firefox::Layout", "Core::Media"]


def test_bugs_of_the_same_time_count_most():
    old = [TrainingBug(n, "slow painting", day(n), None, "Layers") for n in range(6)]
    new = [TrainingBug(n, "slow painting", day(n), None, "Compositor") for n in range(2000, 2005)]
    model = TextModel.train(new + old)
    assert names(model, "slow painting", filed=day(10))[0] == "Layers"
    for filed in (day(2010), day(200_000), day(2010).replace(tzinfo=None), None):
        assert names(model, "slow painting", filed=filed)[0] == "Compositor"


def test_a_component_s_name_is_evidence():
    model = TextModel.train(bugs_of(("one", "Printing"), ("two", "WebRender"), ("six", "Sync")))
    assert names(model, "webrender is slow")[0] == "WebRender"
    assert names(model, "slow to print")[0] == "Printing"


def test_components_with_kindred_names_come_next():
    bugs = bugs_of(("bailout", "Script: JIT"), ("sweep", "Script: GC"), ("font", "Text"))
    assert names(TextModel.train(bugs), "bailout") == ["Script: JIT", "Script: GC", "Text"]


@pytest.mark.parametrize("label", ["Storage", "Elsewhere"])
def test_an_example_is_not_its_own_evidence(label):
    odd = TrainingBug(999, "zebra quagga okapi video", day(50), "Own", label)
    model = TextModel.train([*tracker(40), odd])
    assert names(model, odd.summary)[0] == f"Own::{label}"
    guesses = model.rank([BugQuery(odd.summary, id=999)], count=10)[0]
    assert guesses[0].name == "Core::Media"
    assert sorted(guess.name for guess in guesses) == [f"Core::{name}" for name in TOPICS]
    assert model.similar(BugQuery(odd.summary, id=999), 5) == {}


def test_similar_bugs_are_earlier_and_alike():
    model = TextModel.train(
        [
            *tracker(40),
            TrainingBug(101, "Typing in Google Docs lags on long documents", day(10)),
            TrainingBug(102, "Typing lags in long Google Docs documents", day(30)),
            TrainingBug(103, "Bookmarks toolbar flickers", None),
        ]
    )

    def found(summary, filed=None):
        return list(model.similar(BugQuery(summary, filed), 5))

    again = "typing lags in long google docs documents!"
    assert model.similar(BugQuery(again), 1) == {102: pytest.approx(1)}
    assert found(again) == [102, 101]
    assert found(again, day(20)) == [101]
    assert found(again, day(5)) == []
    assert found("The bookmarks toolbar flickers", day(-5)) == [103]
    assert found("Google Maps is slow when loading satellite pictures") == found("") == []


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ([], set()),
        ([("slow tables", None)], set()),
        ([("slow tables", "Layout")], {"Layout"}),
        ([("slow tables", "Layout")] * 30, {"Layout"}),
        ([("", "?"), ("!", "-")], {"?", "-"}),
        ([("表の表示が遅い", "配置"), ("a", "\ud800"), ("b", " ")], {"配置", "\ufffd"}),
        ([(f"bug {n}", f"C{n}") for n in range(3)], {"C0", "C1", "C2"}),
    ],
)
def test_any_examples_will_do(pairs, expected):
    for bugs in (bugs_of(*pairs), [replace(bug, filed=None) for bug in bugs_of(*pairs)]):
        model = TextModel.from_bytes(TextModel.train(bugs).to_bytes())
        (guesses,) = model.rank([BugQuery("video playback")])
        assert {guess.name for guess in guesses} == expected
        assert all(0 < guess.chance < 1 for guess in guesses)
        assert model.similar(BugQuery("video playback"), 5) == {}
        assert model.rank([]) == []


def test_one_example_is_no_ground_for_a_hint_on_another_matter():
    model = TextModel.train(bugs_of(("slow tables", "Layout")))
    assert model.suggest(BugQuery("video playback is slow"), HintsSettings().threshold) == []


def test_the_order_of_examples_is_nothing_and_the_last_of_an_id_counts():
    bugs = tracker(20)
    stale = replace(bugs[3], component="Stale")
    assert TextModel.train([stale, *bugs[::-1]]).to_bytes() == TextModel.train(bugs).to_bytes()


def test_the_limits_keep_the_newest_bugs_and_the_commonest_components(monkeypatch):
    monkeypatch.setattr(corpus, "MAX_EXAMPLES", 5)
    monkeypatch.setattr(corpus, "MAX_COMPONENTS", 2)
    model = TextModel.train(bugs_of(*(("slow", label) for label in "AAABBCCD")))
    assert sorted(names(model, "slow")) == ["B", "C"]
    assert list(model.similar(BugQuery("slow"), count=9)) == [3, 4, 5, 6, 7]


def test_the_end_of_a_long_summary_is_not_read(model):
    start = "table".ljust(MAX_SUMMARY_LENGTH)
    assert model.rank([BugQuery(start + "video " * 10**5)]) == model.rank([BugQuery("table")])


def test_a_stored_model_answers_alike_and_holds_no_word(model):
    stored = model.to_bytes()
    loaded, query = TextModel.from_bytes(stored), BugQuery(tracker(1)[0].summary, day(70))
    assert loaded.rank([query]) == model.rank([query])
    assert loaded.similar(query, 5) == model.similar(query, 5) != {}
    content = zlib.decompress(stored)
    assert b"Networking" in content
    assert [word for words in TOPICS.values() for word in words if word.encode() in content] == []


def test_damage_or_another_version_gives_no_model(model, monkeypatch):
    stored, chance = model.to_bytes(), random.Random(0)
    damaged = [b"", b"text", zlib.compress(b"\x80"), zlib.compress(b"")]
    for place in chance.sample(range(len(stored)), 50):
        damaged += [stored[:place], stored[:place] + b"\xff\0\xff\0" + stored[place + 4 :]]
    assert [TextModel.from_bytes(each) for each in damaged] == [None] * len(damaged)
    monkeypatch.setattr("triage.evidence.hints.text.model.FORMAT_VERSION", FORMAT_VERSION + 1)
    assert TextModel.from_bytes(stored) is None
