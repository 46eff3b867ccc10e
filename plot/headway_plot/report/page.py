"""The report: one HTML page that needs no other file, no script and no network."""

import itertools
import re
from collections.abc import Callable, Sequence
from urllib.parse import quote

import jinja2
import pandas as pd

from headway_plot import labels, tables
from headway_plot.figures import arrange
from headway_plot.renderers.output import Drawing
from headway_plot.report import machine, methods
from headway_plot.report.findings import Finding, finding, glossary, naming, studies
from headway_results import counted
from headway_results.runs import Run

#: Longer tables are cut here; their files under tables/ are whole.
MOST_ROWS = 300
#: Longer tables start folded.
OPEN_ROWS = 16
#: A figure's width on a screen, in CSS pixels for each point on paper.
ZOOM = 1.85
#: A command or a line of a sweep, as advice quotes it.
CODE = re.compile(r"`(headway run [^`]*|[a-z_-]+(?: = [^`]*)?)`")
#: What draws nothing in an SVG of matplotlib's: metadata, comments and the names of groups.
UNDRAWN = re.compile(r'<metadata>.*?</metadata>|<!--.*?-->|(?<=<g) id="[^"]*"', re.DOTALL)
#: A coordinate's digits below a hundredth of a point. Numbers under 1 may be scale factors.
FINE_DIGITS = re.compile(r"([1-9]\d*\.\d\d)\d+")


def render(
    rows: pd.DataFrame | None,
    findings: Sequence[Finding],
    drawings: Sequence[Drawing],
    left_out: int,
    runs: Sequence[Run],
    traces: Sequence[str],
) -> str:
    """`traces` are the names of those that come without a replay, and so without rows."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("headway_plot.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["unbroken"] = lambda text: tables.UNIT_SPACE.sub("\N{NO-BREAK SPACE}", text)
    templates.filters["split_at_code"] = CODE.split
    templates.globals.update(
        figure_of=_figure_finder(drawings),
        embedded=_embedded,
        machine=machine,
        tones=finding.TONES,
        open_rows=OPEN_ROWS,
        most_rows=MOST_ROWS,
        zoom=ZOOM,
    )
    subjects = itertools.groupby(drawings, lambda drawing: drawing.sheet.subject)
    scope = [counted(len(traces), "trace")] * bool(traces)
    if rows is not None:
        scope += [naming.values(rows, axis) for axis in ("library", "ranks", "nodes")]
        scope.append(counted(len(rows), "point"))
    titles = [study["title"] for study in studies(runs)] or [run.name for run in runs]
    return templates.get_template("report.html").render(
        title=labels.listing([*titles, *traces]),
        scope=filter(None, scope),
        studies=studies(runs),
        findings=findings,
        glossary=glossary(findings),
        subjects=[(subject, list(some)) for subject, some in subjects],
        numbers={drawing.sheet.name: at + 1 for at, drawing in enumerate(drawings)},
        left_out=arrange.left_out_note(left_out) if left_out else "",
        runs=runs,
        paragraph="" if rows is None else methods.paragraph(rows, runs),
    )


def _figure_finder(drawings: Sequence[Drawing]) -> Callable[[int | None, str], str]:
    """Gives the name of a figure that shows a row, by the given metric if there is one."""
    shown: dict[int, list[Drawing]] = {}
    for drawing in drawings:
        for row in drawing.sheet.rows:
            shown.setdefault(row, []).append(drawing)

    def find(row: int | None, metric: str) -> str:
        sheets = [drawing.sheet for drawing in shown.get(-1 if row is None else row, [])]
        best = min(sheets, key=lambda sheet: sheet.metric != metric, default=None)
        return best.name if best else ""

    return find


def _embedded(drawing: Drawing) -> str:
    """A data URL that is safe between double quotes. Base64 would be a third longer."""
    svg = next(file for file in drawing.files if file.suffix == ".svg").read_text("utf-8")
    svg = FINE_DIGITS.sub(r"\1", UNDRAWN.sub("", svg[svg.index("<svg") :]))
    svg = " ".join(svg.split()).replace("> <", "><").replace('"', "'")
    return "data:image/svg+xml," + quote(svg, safe=" /:;=,()'")
