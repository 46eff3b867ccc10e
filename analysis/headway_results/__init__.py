"""Reads, merges and compares Headway's results. The harness and the plots both stand on it."""

from collections.abc import Iterable
from difflib import get_close_matches


class HeadwayError(Exception):
    """Something that the user can fix. The message names the cause, ready to show."""


def suggestion(name: str, valid: Iterable[str]) -> str:
    """The nearest valid name, or all of them, to end a message with."""
    names = list(valid)
    nearest = get_close_matches(name.lower(), names, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from: {', '.join(names)}"


def counted(count: int, noun: str) -> str:
    """As in "1 node", "2 nodes" and "1,500 launches"."""
    plural = "es" if noun.endswith("ch") else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"
