"""Sizes, times and numbers, as people read and type them."""

import math
import re

BYTE_UNITS = ("B", "KiB", "MiB", "GiB", "TiB")
#: The units of headway-bench, and longer ones for time limits.
MICROSECONDS = {"ns": 1e-3, "us": 1.0, "ms": 1e3, "s": 1e6, "m": 6e7, "min": 6e7, "h": 3.6e9}
#: No time limit or budget is longer.
LONGEST_S = 30 * 24 * 3600
MINUS = "\N{MINUS SIGN}"
TIMES = "\N{MULTIPLICATION SIGN}"
QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([a-z]*|%)")


def number(value: float, digits: int = 3) -> str:
    """Rounded to significant digits, but never in its whole part."""
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0
    text = f"{value + 0.0:.{decimals}f}"
    return (text.rstrip("0").rstrip(".") if decimals else text).replace("-", MINUS)


def size(value: float) -> str:
    """Exact, so that two sizes never share a name: 1025 B is not 1 KiB."""
    for power in range(len(BYTE_UNITS) - 1, 0, -1):
        scaled = value / 1024**power
        if scaled >= 1 and (scaled * 4).is_integer():
            return f"{number(scaled, 6)} {BYTE_UNITS[power]}"
    return f"{number(value, 6)} B"


def duration(value_us: float, digits: int = 3) -> str:
    for unit in ("s", "ms"):
        if abs(value_us) >= MICROSECONDS[unit]:
            return f"{number(value_us / MICROSECONDS[unit], digits)} {unit}"
    return f"{number(value_us, digits)} µs"


def factor(value: float, digits: int = 3) -> str:
    return number(value, digits) + TIMES


def clock(time_s: float) -> str:
    """As Slurm and people write it: 1:02:03."""
    minutes, rest = divmod(round(time_s), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def parse(text: str, kind: str, bare_unit: str = "") -> float | None:
    """The value of `64k` or `2ms` as an option of this kind, in bytes or microseconds; or None."""
    # casefold turns the micro sign into the Greek letter.
    match = QUANTITY.fullmatch(text.strip().casefold().replace("\N{GREEK SMALL LETTER MU}", "u"))
    if not match:
        return None
    value, unit = float(match[1]), match[2] or bare_unit
    if not unit or (kind, unit) in (("work", "x"), ("size", "b")):
        return value
    if (kind, unit) == ("number", "%"):
        return value / 100
    if kind in ("duration", "work") and unit in MICROSECONDS:
        return value * MICROSECONDS[unit]
    if kind in ("size", "integer") and re.fullmatch(r"[kmgt]i?b?", unit):
        return value * (1 << 10 * ("kmgt".index(unit[0]) + 1))
    return None


def seconds(text: str) -> float | None:
    """A duration such as `90s` or `5min`. A bare number is seconds already."""
    value_us = parse(text, "duration", bare_unit="s")
    return None if value_us is None else value_us / MICROSECONDS["s"]
