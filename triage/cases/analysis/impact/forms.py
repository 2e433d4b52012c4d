"""The impact questions as one field of the analysis form."""

from typing import Any
from urllib.parse import urlencode

from wtforms import Field

from triage.cases.analysis.impact.answers import Impact, parse_impact
from triage.cases.analysis.impact.weights import current_weights
from triage.lib.errors import InputError


class ImpactField(Field):
    """A field whose data is the answers as text, or empty if the profiler gives none.

    A pasted calculator URL overrides the questions. An invalid one leaves them unchanged.
    """

    def process(self, formdata: Any, data: Any = None, extra_filters: Any = None) -> None:
        self.questions = current_weights().questions
        self.answers = current_weights().defaults
        self.data: str = data if isinstance(data, str) else ""
        if formdata and formdata.get("scored"):
            names = (option.parameter for option in current_weights().options)
            self.answers |= {name: formdata[name] for name in names if name in formdata}
            self.data = formdata.get(self.name, "").strip() or urlencode(self.answers)
        self.impact: Impact | None = None
        self.problem = ""
        try:
            self.impact = parse_impact(self.data)
        except InputError as error:
            self.problem = str(error)
        if self.impact:
            self.answers = dict(self.impact.answers)

    @property
    def draft_value(self) -> str:
        return urlencode(self.answers) if self.data else ""
