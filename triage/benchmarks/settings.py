"""The settings of benchmark reports and their alerts."""

from pydantic import Field

from triage.lib.settings import Section


class ReportsSettings(Section):
    keep_days: int = Field(730, ge=1, le=36_500)
    silent_days: int = Field(3, ge=1, le=3650)
    min_percent: float = Field(2, ge=0, le=1000)
    component: str = Field("", max_length=500)
    file_confident: bool = False
    max_filed_a_day: int = Field(5, ge=1, le=100)

    @property
    def min_size(self) -> float:
        return self.min_percent / 100
