"""SVG charts, drawn from plain values and coloured by `static/charts.css`."""

from triage.core.charts.drawing import draw
from triage.core.charts.model import Chart, Kind, Series

__all__ = ["Chart", "Kind", "Series", "draw"]
