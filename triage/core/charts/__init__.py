"""SVG charts, drawn from plain values and coloured by `static/charts.css`."""

from triage.core.charts.drawing import draw
from triage.core.charts.model import Chart, ChartKind, ChartSeries

__all__ = ["Chart", "ChartKind", "ChartSeries", "draw"]
