"""Libraries and their settings: two factors with one printed name.

Every table of `reading.load` and `reading.read` has three columns:

    library   the name that is printed, and that tells points apart    mpich+async
    mpi       the library alone, which keeps its colour                mpich
    setting   its setting, which keeps its dash; "" if it has none     async

So "does this setting help this library?" compares rows with the same `mpi` and another `setting`.
"""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from headway_results import HeadwayError, schema
from headway_results.runs import read_toml
from headway_results.schema import printed


def with_factors(rows: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Adds `mpi`, and `setting` for a run of format 1, whose site file names the settings."""
    site = path.with_name("site.toml")
    if (rows["setting"] == "").all() and path.name == "results.csv" and site.exists():
        settings = {
            printed(name, setting): setting
            for name, library in read_toml(site).get("libraries", {}).items()
            for setting in library.get("settings", {})
        }
        rows = rows.assign(setting=[settings.get(name, "") for name in rows["library"]])
    pairs = zip(rows["library"], rows["setting"], strict=True)
    return rows.assign(mpi=[name.removesuffix(printed("", setting)) for name, setting in pairs])


def apart_by_run(rows: pd.DataFrame) -> pd.DataFrame:
    """Where two runs of `reading.load` measured the same point, the names say which is which."""
    points = rows.drop_duplicates([*schema.AXES, "run"])
    clashing = rows["mpi"].isin(points.loc[points.duplicated(list(schema.AXES)), "mpi"])
    run = (" (" + rows["run"] + ")").where(clashing, "")
    return rows.assign(library=rows["library"] + run, mpi=rows["mpi"] + run)


def renamed(rows: pd.DataFrame, renamings: Sequence[str]) -> pd.DataFrame:
    """Applies each OLD=NEW of `--rename`, to the result of `apart_by_run`.

    OLD is a name as it is printed, or a library without its settings or runs, which then follow
    the new name.
    """
    names = rows[["library", "mpi", "setting", "run"]].drop_duplicates()
    library, mpi = ({name: name for name in names[column]} for column in ("library", "mpi"))
    stems = [
        (name, own, {name, name.removesuffix(f" ({run})"), own.removesuffix(f" ({run})")})
        for name, own, _, run in names.itertuples(index=False)
    ]
    known = sorted({stem for _, _, some in stems for stem in some})
    for renaming in renamings:
        old = max((name for name in known if renaming.startswith(f"{name}=")), key=len, default="")
        new = renaming[len(old) + 1 :].strip()
        if not old or not new:
            choices = ", ".join(known)
            raise HeadwayError(
                f"--rename {renaming}: write OLD=NEW, where OLD is one of: {choices}"
            )
        for name, own, some in stems:
            if old in some:
                library[name] = new + name.removeprefix(old)
                if own.startswith(old):
                    mpi[own] = new + own.removeprefix(old)
    if len(set(library.values())) < len(library):
        raise HeadwayError("--rename gives two libraries the same name")
    return rows.assign(library=rows["library"].map(library), mpi=rows["mpi"].map(mpi))
