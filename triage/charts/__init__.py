"""SVG charts, drawn from plain values and coloured by `static/charts.css`."""

from triage.charts.drawing import draw
from triage.charts.model import Chart, Kind, Series

__all__ = ["Chart", "Kind", "Series", "draw"]
