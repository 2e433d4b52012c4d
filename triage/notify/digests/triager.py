"""A triager's part: what awaits a decision, and the minutes since their last digest."""

from dataclasses import replace
from functools import partial

import sqlalchemy as sa

from triage.cases import queries
from triage.cases.actions import proposes_outcome
from triage.cases.kinds import State
from triage.cases.meetings import Meeting, points_of
from triage.cases.models import Case
from triage.db import db
from triage.notify.digests.content import Badge, Item, Part, Section
from triage.notify.digests.listing import Lister, headline, priority_badge
from triage.reports.alerts.models import Alert
from triage.reports.alerts.queries import Shelf, select_alerts
from triage.text import counted


def triager_part(lister: Lister) -> Part:
    agenda = lister.query(
        "Awaiting a decision", queries.select_agenda(), partial(_awaiting, lister), "/review"
    )
    unowned = lister.query(
        "Urgent and without an owner",
        queries.select_returned(),
        partial(_unowned, lister),
        "/review",
    )
    nominated = lister.query(
        "Nominated", queries.select_cases([State.NOMINATED]), partial(_nominated, lister), "/intake"
    )
    alerts = lister.query("Alerts", select_alerts(Shelf.OPEN), partial(_alert, lister), "/alerts")
    start, end = lister.news.start.time, lister.news.end.time
    held = sa.select(Meeting).where(Meeting.ended_at > start, Meeting.ended_at <= end)
    meetings = db.session.scalars(held.order_by(Meeting.id.desc())).all()
    minutes = [section for each in meetings if (section := _minutes(each, lister))]
    headlines = [
        headline(agenda.total, "analysis", "to decide on", "analyses"),
        headline(unowned.total, "urgent bug", "without an owner"),
        headline(alerts.total, "alert", "to decide on"),
        (nominated.total, counted(nominated.total, "nomination")),
        (len(minutes), "the minutes"),
    ]
    return Part("Triage", [agenda, unowned, alerts, nominated, *minutes], headlines)


def _awaiting(lister: Lister, case: Case) -> Item:
    analysis = case.analysis
    author = f", analyzed by {analysis.author_name}" if analysis else ""
    if analysis and proposes_outcome(case):
        suggestion = f"Suggested outcome: {analysis.conclusion}."
    elif case.suggested_priority:
        suggestion = f"Suggested priority: {case.suggested_priority}."
    else:
        suggestion = "No priority was suggested."
    badges = [Badge("Urgent", "danger")] if case.is_urgent else []
    return lister.case(case, f"{case.location}{author}. {suggestion}", badges=badges)


def _unowned(lister: Lister, case: Case) -> Item:
    note = f"{case.location}, approved on {lister.day(case.state_since)}."
    return lister.case(case, note, badges=priority_badge(case))


def _nominated(lister: Lister, case: Case) -> Item:
    return lister.case(case, f"{case.location}, nominated on {lister.day(case.state_since)}.")


def _alert(lister: Lister, alert: Alert) -> Item:
    note = f"{alert.project.name}, found on {lister.day(alert.found_at)}."
    if alert.follows_id:
        note += f" The decision on alert {alert.follows_id} does not cover it."
    link = lister.link(f"/alerts/{alert.id}")
    return Item(alert.title, link=link, notes=[note], warning=alert.link_problem)


def _minutes(meeting: Meeting, lister: Lister) -> Section:
    points = [point for point in points_of(meeting) if point.case.bug]
    decisions = [point.decision for point in points if point.decision]
    title, path = f"Minutes of {lister.day(meeting.started_at)}", f"/meeting/{meeting.id}/minutes"
    remark = f"Chaired by {meeting.chair.name}."
    if left := len(points) - len(decisions):
        remark += f" {counted(left, 'bug')} got no decision."
    return replace(lister.section(title, decisions, lister.decision, path), remark=remark)
