"""SVG helpers for all charts. Positions are percentages, so a chart fills any width."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, tostring

COLOURS = 6
HEIGHT = 180


def add(parent: Element, tag: str, classes: str = "", **attributes: float | str) -> Element:
    """Add a child element. Numeric attributes are written as percentages."""
    written = {k: v if isinstance(v, str) else f"{v:.2f}%" for k, v in attributes.items()}
    return SubElement(parent, tag, written | ({"class": classes} if classes else {}))


def add_legend(frame: Element, entries: Iterable[tuple[str, str]], unit: str) -> None:
    """Add a legend, from pairs of a name and its CSS classes."""
    legend = add(frame, "ul", "legend")
    for name, classes in entries:
        add(legend, "li", classes).text = name
    if unit:
        add(legend, "li", "unit").text = f"in {unit}"


def add_tick(svg: Element, y: float, tick: float) -> None:
    add(svg, "line", "grid", x1=0, x2=100, y1=y, y2=y)
    add(svg, "text", "tick", x=0, y=y, dx="-8", dy="4").text = format_tick(tick)


def add_canvas(parent: Element) -> Element:
    """Add a 100 by 100 canvas for lines and areas, whose points cannot be percentages."""
    return add(parent, "svg", viewBox="0 0 100 100", preserveAspectRatio="none")


def format_points(points: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x:.2f},{y:.2f}" for x, y in points)


def format_tick(tick: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(tick) >= size:
            return f"{tick / size:g}{suffix}"
    return f"{tick:g}"


def as_html(frame: Element) -> str:
    return tostring(frame, encoding="unicode", method="html")
