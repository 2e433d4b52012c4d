from playwright.sync_api import expect

from tests.support.team import CORY
from triage.core.db import db
from triage.people.accounts.members import member_by_email


def test_a_wrong_guess_is_corrected_in_the_preview(dashboard, page, tmp_path):
    # These bytes are as good in Windows-1252.
    (file := tmp_path / "roster.csv").write_text("name,email\nMuńoz,m@example.org\n", "cp1250")
    dashboard.sign_in(CORY)
    page.goto(f"{dashboard.base_url}/pool/import")
    page.get_by_label("Roster file").set_input_files(file)
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("read as Windows-1252")).to_be_visible()
    expect(page.get_by_text("Names as read: Muñoz.")).to_be_visible()
    page.get_by_label("Encoding").fill("windows-1250")
    page.keyboard.press("Enter")
    expect(page.get_by_role("cell", name="Muńoz")).to_be_visible()
    page.get_by_role("button", name="Import 1 change").click()
    expect(page.get_by_text("Imported the roster")).to_be_visible()
    db.session.rollback()
    assert member_by_email("m@example.org").name == "Muńoz"
