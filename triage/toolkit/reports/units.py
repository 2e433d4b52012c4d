"""Converts units, so that a tool's choice of scale never splits a series or hides a change."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from msgspec.structs import replace

from triage.toolkit.reports.model import Better, Result

SECONDS = "s"

# What a pipe on Windows, a log in ASCII or another encoding makes of the micro sign.
_GARBLED_MICROSECONDS = re.compile(r"(?:[^\0-\x7f]|\?){1,2}s")
_SECONDS_IN = {
    name: length
    for names, length in {
        "ps picosecond": Fraction(1, 10**12),
        "ns nsec nanosecond": Fraction(1, 10**9),
        "us usec microsecond \u03bcsec": Fraction(1, 10**6),
        "ms msec millisecond": Fraction(1, 10**3),
        "s sec second": Fraction(1),
        "min minute": Fraction(60),
        "h hr hour": Fraction(3600),
        "day": Fraction(86_400),
    }.items()
    for singular in names.split()
    for name in (singular, f"{singular}s" if len(singular) > 2 else singular)
}
_ONCE = {"op", "iter", "iteration", "call", "loop", "run"}
_SIZE = re.compile(r"(?:[kmgt]i?)?b|(?:kilo|mega|giga)?bytes?", re.IGNORECASE)
_COSTS = {"instructions", "cycles", "allocs", "allocations"}
_RATES = {"fps", "hz", "rps", "qps", "tps", "iops"}

_BYTES = "B"
_PREFIXES = {
    **{name: Fraction(1000**n) for n, name in enumerate(("", "k", "m", "g", "t"))},
    **{name: Fraction(1000**n) for n, name in enumerate(("kilo", "mega", "giga", "tera"), 1)},
    **{name: Fraction(1024**n) for n, name in enumerate(("ki", "mi", "gi", "ti"), 1)},
    **{name: Fraction(1024**n) for n, name in enumerate(("kibi", "mebi", "gibi", "tebi"), 1)},
}
_PREFIX = f"({'|'.join(_PREFIXES)}) ?"
_DATA = re.compile(rf"{_PREFIX}(b|bytes?|bits?)", re.IGNORECASE | re.ASCII)
# What a count may be of, where a prefix is common.
_COUNTED = "op|elem|item|req|request|msg|row|event|instruction|instr|cycle|flop|token|alloc|"
_COUNT = re.compile(rf"{_PREFIX}({_COUNTED})s?", re.IGNORECASE | re.ASCII)
_PHYSICAL = re.compile("([nu\u00b5\u03bcmk]?)(J|W|Wh)")
_SMALL_PREFIXES = {"n": -9, "u": -6, "\u00b5": -6, "\u03bc": -6, "m": -3, "": 0, "k": 3}
# An abbreviation, and what it stands for.
_SPELLED_OUT = (
    (re.compile(r"([kmg]?)hz", re.IGNORECASE), r"\1op/s"),
    (re.compile(r"([kKMG]?)bps"), r"\1bit/s"),
    (re.compile(r"([kKMG]?)Bps"), r"\1B/s"),
    (re.compile(r"fps", re.IGNORECASE), "frame/s"),
    (re.compile(r"rps", re.IGNORECASE), "req/s"),
)
_SYNONYMS = {
    **dict.fromkeys(("1", "count", "it", *_ONCE), ""),
    "allocation": "alloc",
    "instr": "instruction",
    "percent": "%",
    "request": "req",
}


@dataclass(frozen=True)
class Conversion:
    unit: str
    factor: Fraction = Fraction(1)

    def __call__(self, value: float) -> float:
        # Dividing by 10**9 gives the nearest float, and multiplying by 1e-9 does not.
        return value * self.factor.numerator / self.factor.denominator


@lru_cache(maxsize=256)
def conversion(unit: str) -> Conversion:
    """`ms` and `ns/op` become `s`, `ns/row` becomes `s/row`, and `ops/ms` becomes `ops/s`."""
    amount, per = _parts(unit)
    if (length := _seconds(amount)) and not _seconds(per):
        return Conversion(f"{SECONDS}/{per}" if per and per not in _ONCE else SECONDS, length)
    if (length := _seconds(per)) and length != 1:
        return Conversion(f"{amount}/{SECONDS}", 1 / length)
    return Conversion(unit.strip())


@lru_cache(maxsize=256)
def direction(unit: str) -> Better | None:
    """Return which way is better: less time, memory or work, or a higher rate."""
    amount, per = _parts(unit)
    if _seconds(amount) and unit != "MS/s":  # Those are megasamples.
        return Better.LOWER
    if _seconds(per) or amount.lower() in _RATES:
        return Better.HIGHER
    return Better.LOWER if _SIZE.fullmatch(amount) or amount.lower() in _COSTS else None


def in_unit(result: Result, unit: str) -> Result | None:
    """Return the result in another unit, or None if its own does not convert to that."""
    if result.unit == unit:
        return result
    (kind, size), (wanted_kind, wanted_size) = _in_base_units(result.unit), _in_base_units(unit)
    if kind != wanted_kind:
        return None
    convert = Conversion(unit, size / wanted_size)
    return replace(
        result,
        unit=unit,
        value=convert(result.value),
        samples=tuple(map(convert, result.samples)),
        spread=None if result.spread is None else convert(result.spread),
    )


def is_size(unit: str) -> bool:
    """Return whether it is an amount of data, such as `KiB` or `B/op`, and not a rate."""
    (amount, per), _ = _in_base_units(unit)
    return amount in (_BYTES, "b") and per != SECONDS


@lru_cache(maxsize=256)
def _in_base_units(unit: str) -> tuple[tuple[str, str], Fraction]:
    """`KiB/ms` is 1,024,000 of `("B", "s")`. Units convert if their first parts are equal."""
    for short, long in _SPELLED_OUT:
        if found := short.fullmatch(unit):
            unit = found.expand(long)
    (amount, amount_size), (per, per_size) = map(_in_base_unit, _parts(unit))
    return (amount, per), amount_size / per_size


def _in_base_unit(name: str) -> tuple[str, Fraction]:
    if length := _seconds(name):
        return SECONDS, length
    if found := _DATA.fullmatch(name):
        size = _PREFIXES[found[1].lower()]
        # People write `kb` for kilobytes, but `Kb` and a lone `b` for either bits or bytes.
        if found[2] == "b" and not (found[1] and name.islower()):
            return "b", size
        return _BYTES, size / 8 if found[2].lower().startswith("bit") else size
    if found := _PHYSICAL.fullmatch(name):
        return found[2], Fraction(10) ** _SMALL_PREFIXES[found[1]]
    found = _COUNT.fullmatch(name)
    word = found[2].lower() if found else name.casefold().removesuffix("s")
    return _SYNONYMS.get(word, word), _PREFIXES[found[1].lower() if found else ""]


def _parts(unit: str) -> tuple[str, str]:
    amount, _, per = unit.replace(" per ", "/").partition("/")
    return amount.strip(), per.strip()


def _seconds(name: str) -> Fraction | None:
    return _SECONDS_IN.get("us" if _GARBLED_MICROSECONDS.fullmatch(name) else name.casefold())
