"""The `headway` command, and `headway.load`, which gives its results as a table."""

from pathlib import Path
from typing import TYPE_CHECKING

from headway_results import HeadwayError

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["SOURCE", "HeadwayError", "load"]

_PACKAGED = Path(__file__).resolve().parent / "source"

#: Holds the Makefile, benchmarks/ and configs/: inside an installed package, or the checkout.
SOURCE = _PACKAGED if _PACKAGED.is_dir() else _PACKAGED.parents[2]


def load(path: str | Path) -> "pd.DataFrame":
    """A run directory or CSV file as a table. Raises HeadwayError if it cannot be read."""
    from headway_results import reading  # Here, so that `headway --help` does not wait for pandas.

    return reading.typed_table(path)
