"""The JSON form of the figures, for `triage insights --json` and the API."""

from datetime import date

from pydantic import BaseModel, Field

from triage.insights.figures.figure import Cell
from triage.insights.figures.forecast import Forecast
from triage.insights.growth import Growth
from triage.insights.overview import Overview, Totals


class FigureRecord(BaseModel):
    title: str
    summary: str
    rows: list[dict[str, Cell]] = Field(description="With the columns of its CSV.")


class GrowthRecord(BaseModel):
    since: date
    until: date
    current: bool = Field(description="False while part of the history has yet to be summed.")
    figures: dict[str, FigureRecord]


class InsightsRecord(GrowthRecord):
    totals: Totals
    forecast: Forecast


def growth_record(growth: Growth | Overview) -> GrowthRecord:
    since, until = growth.selection.span
    figures = {
        figure.key: FigureRecord(title=figure.title, summary=figure.summary, rows=figure.records())
        for figure in growth.figures
    }
    return GrowthRecord(since=since, until=until, current=growth.is_current, figures=figures)


def insights_record(overview: Overview) -> InsightsRecord:
    shared = dict(growth_record(overview))
    return InsightsRecord(**shared, totals=overview.totals, forecast=overview.forecast)
