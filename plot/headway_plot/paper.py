"""The room that a paper gives to a figure or a table. Lengths are in points."""

import functools
import textwrap
from dataclasses import dataclass

#: A column's width and the text's, from IEEEtran and from acmart's sigconf.
STYLES = {"ieee": (251.0, 514.0), "acm": (240.2, 504.4)}
#: The shorter of their pages, less a long caption.
MOST_HEIGHT = 480.0
#: The size of a figure's text, in Times.
EM = 8.5


@dataclass(frozen=True)
class Paper:
    style: str = "ieee"
    span: str = "auto"  # or column, page

    @property
    def column(self) -> float:
        return STYLES[self.style][0]

    def width(self, wide: bool) -> float:
        """`wide` says whether the contents would like more than a column."""
        return STYLES[self.style][self.span == "page" or (self.span == "auto" and wide)]


def text_width(text: str, size: float) -> float:
    """A little more than the text takes in Times, since the reader's font is not known."""
    return size * max(sum(map(_em, line)) for line in text.split("\n"))


@functools.cache
def _em(char: str) -> float:
    if char in " .,:;/[]()-fijlrt":
        return 0.33
    if char in "MWmw%@" or char > "\N{GREEK SMALL LETTER OMEGA}":
        return 0.9
    return 0.53 if char.islower() or char.isdigit() else 0.75


def lines(*texts: str) -> int:
    """Of the text that has most."""
    return max((len(text.splitlines()) for text in texts), default=0)


@functools.cache
def wrapped(text: str, size: float, room: float) -> str:
    """In as few lines as fit the room."""
    for length in range(min(len(text), int(3 * room / size)), 1, -1):
        if text_width(lines := textwrap.fill(text, length), size) <= room:
            return lines
    return text
