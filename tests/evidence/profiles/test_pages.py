import io

import pytest
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

from jobs import profiles as job
from tests.support import profiles as made
from tests.support.evidence import SLOW_PARSER, attach, run_jobs, standing
from tests.support.program import Program
from tests.support.team import ALICE, BOB, CORY
from tests.support.visitor import Visitor
from triage.core.db import db
from triage.evidence.bug_page import evidence_of
from triage.evidence.profiles import store

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def bug(team):
    team.site.add_component("Core", "DOM: HTML Parser")
    return team.assigned_bug()


def upload(visitor, bug, content=SLOW_PARSER, name="mine.txt"):
    """Encoded here, since the test client would spool a large file and never close that."""
    form = visitor.open(f"/bugs/{bug}").html.select_one("form.upload")
    file = FileStorage(io.BytesIO(made.as_bytes(content)), name)
    fields = {"csrf_token": form.input["value"], "file": file}
    boundary, body = encode_multipart(fields)
    kind = f"multipart/form-data; boundary={boundary}"
    return visitor.open(form["action"], method="POST", data=body, content_type=kind)


def test_the_form_starts_from_the_profile_and_records_it(team, bug):
    attachment = attach(team, bug)
    run_jobs(team)
    page = Visitor(team, ALICE).open(f"/bugs/{bug}")
    assert "nsHtml5Tokenizer::tokenize 80 samples 80%" in page.text_of("#glance")
    assert "Core::DOM: HTML Parser 80% of the profile's work" in page.text_of("#hints")
    assert f"attachment.cgi?id={attachment} The program worked" in page.text_of("#next_steps")
    assert page.html.select_one("#component")["value"] == "Core::Performance"

    page = page.submit("Use", next_steps="Tokenize less.").submit("Submit analysis", priority="p1")
    analysis = team.case(bug).analysis
    assert (analysis.component, analysis.text) == ("DOM: HTML Parser", "Tokenize less.")
    assert "It rests on the profile profile.txt" in page.text_of("#analysis")


def test_a_saved_draft_or_an_analysis_that_was_sent_back_is_not_replaced(team, bug):
    alice = Visitor(team, ALICE)
    alice.open(f"/bugs/{bug}").submit("Save draft", next_steps="Mine.")
    attach(team, bug)
    run_jobs(team)
    assert alice.open(f"/bugs/{bug}").text_of("#next_steps") == "Mine."
    team.analyze(bug)
    team.send_back(bug)
    assert alice.open(f"/bugs/{bug}").text_of("#next_steps") == "Cache the style."


def test_an_analysis_cannot_rest_on_another_bugs_profile(team, bug):
    other = team.file()
    attach(team, other)
    run_jobs(team)
    fields = {"component": "Core::Layout", "priority": "p1", "next_steps": "Do."}
    page = Visitor(team, ALICE).open(f"/bugs/{bug}")
    page = page.submit("Submit analysis", **fields, profile=store.profiles_of(other)[0].id)
    assert "belongs to another bug" in page.text_of("#basis")
    assert team.state(bug) == ("assigned", ALICE)


def test_a_download_keeps_no_connection_while_the_client_reads(team, bug):
    alice = Visitor(team, ALICE)
    upload(alice, bug)
    with alice.client.application.app_context():
        pool = db.engine.pool
    address = f"http://127.0.0.1:5000/profiles/{store.profiles_of(bug)[0].id}/file"
    with alice.client.get(address) as download:
        assert [pool.checkedout() for _chunk in download.response] == [0]


def test_an_upload_is_read_by_the_job_and_removed_only_by_its_owner_or_an_admin(team, bug):
    alice = Visitor(team, ALICE)
    upload(alice, bug)
    assert "mine.txt Uploaded by Alice just now Being read" in upload(alice, bug).text_of(
        "#evidence"
    )
    assert standing(bug) == ["pending"]
    job.run()
    address = f"/profiles/{store.profiles_of(bug)[0].id}"
    file = alice.open(f"{address}/file").response
    assert (file.text, file.mimetype) == (SLOW_PARSER, "application/octet-stream")
    assert "Remove" not in Visitor(team, BOB).open(f"/bugs/{bug}").buttons
    assert Program(team, BOB).call(address, "DELETE").status_code == 422
    Visitor(team, CORY).open(f"/bugs/{bug}").submit("Remove")
    assert alice.open(address).status == 404


@pytest.mark.parametrize("cited", ["as its basis", "by a link"])
def test_an_upload_that_an_analysis_cites_stays_in_it(team, bug, cited):
    alice = Visitor(team, ALICE)
    upload(alice, bug)
    job.run()
    [profile] = store.profiles_of(bug)
    address = f"/profiles/{profile.id}"
    if cited == "by a link":
        team.analyze(bug, next_steps=f"See {profile.address}.")
    else:
        store.set_basis(team.analyze(bug).analysis, profile)
    assert "An analysis cites this profile" in alice.open(f"/bugs/{bug}").submit("Remove").text
    assert Program(team, ALICE).call(address, "DELETE").status_code == 422
    assert alice.open(f"{address}/file").response.text == SLOW_PARSER

    page = Visitor(team, CORY).open(f"/bugs/{bug}").submit("Remove")
    assert "Cory erased its content on 2026-03-04." in page.text_of("#evidence")
    assert ("rests on the profile mine.txt" in page.text) == (cited == "as its basis")
    assert (alice.open(f"{address}/file").status, store.summary_of(profile)) == (404, None)


def test_a_bad_upload_gives_one_sentence(team, bug):
    team.configure(profiles={"max_megabytes": 2})
    alice = Visitor(team, ALICE)
    assert "The file is empty." in upload(alice, bug, "").text
    assert "over the limit of 2 MB" in upload(alice, bug, b"x" * 2_100_000).text
    upload(alice, bug, b"x" * 1_900_000)
    job.run()
    page = alice.open(f"/bugs/{bug}")
    assert page.text_of("#evidence .problem") == "The file is not a profile in a known format."
    assert page.text_of("#next_steps") == ""
    page.submit("Try again")
    assert standing(bug) == ["pending"]


def test_names_stay_text_on_every_page(team, bug):
    alice = Visitor(team, ALICE)
    for count in (1, 60):
        upload(alice, bug, made.processed([f"main;{MARKUP}"] * count, name=MARKUP), MARKUP)
    job.run()
    head, base = (each.id for each in store.profiles_of(bug))
    for path in (f"/bugs/{bug}", f"/profiles/{head}", f"/profiles/{head}/difference?base={base}"):
        page = alice.open(path)
        assert (page.status, MARKUP in page.text, page.html.select("main img")) == (200, True, [])
    assert alice.open(f"/profiles/{head}?thread=7").status == 404


def test_the_pages_tell_namesakes_apart_and_compare_only_like_with_like(team, bug):
    alice = Visitor(team, ALICE)
    upload(alice, bug, made.folded())
    for count in (4, 60):
        stacks = ["update@chart.js#5"] * count + ["update@table.js#18"] * 30
        upload(alice, bug, made.cpuprofile(stacks))
    job.run()
    head, base, other = (each.id for each in store.profiles_of(bug))
    assert "update chart.js:5 60 ms 67% update table.js:18" in alice.open(f"/profiles/{head}").text
    path = f"/profiles/{head}/difference?base="
    assert "update chart.js:5 4 ms 60 ms +56 ms" in alice.open(f"{path}{base}").text
    page = alice.open(f"{path}{other}")
    assert ("cannot be compared" in page.text, page.html.select("main table")) == (True, [])


def test_an_upload_is_hidden_while_its_bug_is_restricted(team, bug):
    alice = Visitor(team, ALICE)
    upload(alice, bug)
    job.run()
    address = f"/profiles/{store.profiles_of(bug)[0].id}"
    for change, status in ((team.site.restrict, 404), (team.site.unrestrict, 200)):
        team.wait(seconds=2)
        change(bug)
        team.sync(sweep=True)
        assert [alice.open(path).status for path in (address, f"{address}/file")] == [status] * 2


def test_the_same_by_the_api(team, bug):
    alice = Program(team, ALICE)
    sent = alice.call(f"/cases/{bug}/profiles?name=run", "POST", data=SLOW_PARSER * 30_000)
    assert (sent.status_code, sent.json["state"], sent.json["name"]) == (202, "pending", "run")
    job.run()
    address = f"/profiles/{sent.json['id']}"
    assert alice.get(address)["summary"]["threads"][0]["weight"] == 3_000_000
    assert (
        len(alice.call(f"{address}/file").data) == alice.items(f"/cases/{bug}/profiles")[0]["size"]
    )
    hints = alice.get(f"/cases/{bug}/hints")
    fields = {"component": "Core::Layout", "priority": "p1", "next_steps": hints["draft"]}
    alice.post(f"/cases/{bug}/analysis", **fields, profile=hints["profile"])
    case = team.case(bug)
    assert evidence_of(case).basis_id(case.analysis_id) == sent.json["id"]


def test_an_admin_imports_the_table_of_owners(team):
    def send(text):
        return cory.open("/hints").submit(("Import", "Replace"), file=(io.BytesIO(text), "t.csv"))

    cory = Visitor(team, CORY)
    assert "The table has 1 rule." in send(b"directory,component\ngfx,Core::Graphics").text
    page = send(b"directory,component\ngfx,Graphics")
    assert (page.status, page.text_of(".field-error")) == (
        422,
        "Row 2 needs a product and a component.",
    )
    assert "gfx,**,,,Core,Graphics" in cory.open("/hints/rules.csv").response.text
