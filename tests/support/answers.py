"""Runs of invented rows, and the answers that a report gives about them."""

import json
from statistics import median

from headway.config.study import Study
from headway_plot.report import findings
from headway_results import reading, runs, schema
from support.invented import write

#: Launches differ by far more than any design in these tests, as on a machine of several speeds.
DRIFTS = (1.0, 2.5, 0.6, 1.7, 1.2)


def write_run(directory, rows, study=None, site=""):
    """Five launches of each ok row. A row's `scatter` multiplies its exposed time in each."""
    merged, launches = [], []
    for row in rows:
        own = {name: cell for name, cell in row.items() if name != "scatter"}
        own.setdefault("cores_per_rank", 1)
        if own["status"] == "ok":
            scatter = row.get("scatter", (1.0, 1.004, 0.996, 1.002, 0.998))
            made = [
                _launch(own, at, *pair) for at, pair in enumerate(zip(DRIFTS, scatter, strict=True))
            ]
            launches += made
            times = [name for name in schema.METRICS if name in own and name.endswith("_us")]
            own |= {name: median(each[name] for each in made) for name in times}
            own["launches_ok"] = len(made)
        merged.append(own)
    write(directory / "results.csv", merged)
    if launches:
        write(directory / "launches.csv", launches)
    manifest = {"study": Study.model_validate(study).model_dump()} if study else {}
    (directory / "run.json").write_text(json.dumps({"format_version": 2} | manifest))
    (directory / "site.toml").write_text(site)
    return directory


def _launch(row, at, drift, scatter):
    times = {
        name: row[name] * drift for name in schema.METRICS if name in row and name.endswith("_us")
    }
    if "exposed_us" in times:
        times["exposed_us"] *= scatter
    return row | times | {"round": at + 1}


def found(*directories):
    """The findings by name."""
    answers = findings.find(reading.load(directories), list(map(runs.read, directories)))
    return {finding.name: finding for finding in answers}


def said(finding):
    return " ".join(
        f"{statement.text} {statement.more}".strip() for statement in finding.statements
    )


def verdicts(finding):
    return [statement.answer for statement in finding.statements if statement.answer]


def records(finding):
    header, *rows = finding.tables[0].texts()
    return [dict(zip(header, row, strict=True)) for row in rows]
