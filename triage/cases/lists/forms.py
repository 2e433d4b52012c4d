"""The filter forms above a list. They are sent by GET, so they need no CSRF token."""

from collections.abc import Iterable
from typing import TypeVar

from flask import request
from wtforms import BooleanField, Form, SearchField, SelectChoice, SelectField, StringField

from triage.cases.lists.filters import Filter
from triage.cases.lists.search import Sort
from triage.cases.schemes.current_scheme import current_scheme
from triage.core.web.form_errors import show_error
from triage.lib.errors import InputError
from triage.people.accounts.models import Member

F = TypeVar("F", bound=Filter)

_SORTS = {
    Sort.WORK: "Order of work",
    Sort.DUE: "Due first",
    Sort.PRIORITY: "Highest priority",
    Sort.CHANGED: "Last moved",
    Sort.NEWEST: "Last {marked}",
    Sort.OLDEST: "Longest {marked}",
    Sort.NUMBER: "Number",
}


def _sort_choices() -> list[SelectChoice]:
    marked = current_scheme().marked
    return [SelectChoice(sort.value, _SORTS[sort].format(marked=marked)) for sort in Sort]


class FilterForm(Form):
    q = SearchField("Search")
    component = StringField("Component")
    priority = SelectField("Priority")

    def read(self, kind: type[F]) -> F | None:
        """Parse the query string and show it in the form. Return None after showing an error."""
        self._offer_priorities()
        try:
            wanted = kind.parse(request.args)
        except InputError as error:
            self.process(request.args)
            show_error(self, error)
            return None
        self.process(data=wanted.model_dump(exclude_none=True))
        # A priority that is not offered here may still have been set in Bugzilla.
        self._offer_priorities(wanted.priority)
        return wanted

    def _offer_priorities(self, also: str | None = None) -> None:
        scheme = current_scheme()
        priorities = [p for p in scheme.priorities if p in (*scheme.choices, also)]
        self.priority.choices = [SelectChoice("", "Any"), *(SelectChoice(p, p) for p in priorities)]


class CaseFilterForm(FilterForm):
    profiler = SelectField("Profiler")
    sort = SelectField("Sort by", choices=lambda *_: _sort_choices())
    urgent = BooleanField("Urgent")
    overdue = BooleanField("Overdue")

    def set_profiler_choices(self, members: Iterable[Member]) -> None:
        names = {"": "Anyone"} | {member.email: member.name for member in members}
        if chosen := self.profiler.data:
            names.setdefault(chosen, chosen)
        self.profiler.choices = [SelectChoice(email, name) for email, name in names.items()]
