"""The text columns of results, spelt in one way whichever program last saved the file."""

import unicodedata

import numpy as np
import pandas as pd

from headway_results import schema

COLUMNS = [name for name in (*schema.AXES, *schema.TEXTS) if name not in schema.NUMERIC_AXES]
#: Spreadsheets recapitalise these, as in TRUE.
CASELESS = ["benchmark", "status", "verified", "flags"]
CASELESS += [name for name, kind in schema.AXES.items() if kind == "choice"]
CONTROLS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], " ")


def normalised(cells: pd.Series) -> pd.Series:
    """A column with "" where it is empty. Each distinct text is converted once."""
    codes, distinct = pd.factorize(cells)
    # A missing value has the code -1.
    texts = [*(_normalised(str(cells.name), text) for text in distinct), ""]
    return pd.Series(pd.Series(np.array(texts, dtype=object)).array.take(codes), cells.index)


def _normalised(column: str, text: str) -> str:
    """One spelling for texts that look alike, without the apostrophe that guards a formula."""
    text = " ".join(unicodedata.normalize("NFC", text).translate(CONTROLS).split())
    if column in CASELESS:
        return text.upper() if column == "class" else text.lower()
    return schema.unguarded(text)
