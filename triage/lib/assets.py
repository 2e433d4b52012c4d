"""Finds the templates, static files and example settings, in a wheel or in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def asset_path(name: str) -> Path:
    inside_package = _PACKAGE / name
    return inside_package if inside_package.exists() else _PACKAGE.parent / name
