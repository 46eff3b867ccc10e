"""Finds what does not fit: in a figure, and in a paper that inputs what `headway plot` wrote."""

import itertools
import re

from matplotlib import style

from headway_plot.renderers import draw_matplotlib, sizing
from support.process import run

CLASSES = {"ieee": "[conference]{IEEEtran}", "acm": "[sigconf]{acmart}"}


def crowded(figure, paper):
    """The labels that leave the page, and the pairs that lack 2.5 points of white between them."""
    with style.context(["default", draw_matplotlib.SETTINGS]):
        drawing = draw_matplotlib.draw(figure, sizing.size(figure, paper))
        drawing.draw_without_rendering()
        texts = [*drawing.texts, *(axes.title for axes in drawing.axes)]
        texts += [text for legend in drawing.legends for text in legend.get_texts()]
        for axis in (axis for axes in drawing.axes for axis in (axes.xaxis, axes.yaxis)):
            texts += [axis.label, *axis.get_ticklabels()] * axis.get_visible()
        boxes = [(text.get_text(), text.get_window_extent()) for text in texts if text.get_text()]
    # A box is as high as its line, so those above one another need only not overlap.
    wide = [(name, box.padded(1.25 * drawing.dpi / 72, 0)) for name, box in boxes]
    pairs = [(a, b) for (a, p), (b, q) in itertools.combinations(wide, 2) if p.overlaps(q)]
    return pairs + [name for name, box in boxes if drawing.bbox.count_contains(box.corners()) < 4]


def typeset(directory, kind, files):
    """Writes paper.pdf in the directory. Returns LaTeX's complaints of what does not fit."""
    inputs = (rf"\input{{{file.relative_to(directory)}}}" for file in files)
    lines = [
        rf"\documentclass{CLASSES[kind]}\usepackage{{graphicx,booktabs}}\extrafloats{{200}}",
        r"\begin{document}\title{Figures}\maketitle",
        # Floats of two widths would otherwise wait for one another until the end.
        *(line + r"\clearpage" * (at % 6 == 5) for at, line in enumerate(inputs)),
        r"\clearpage\end{document}",
    ]
    (directory / "paper.tex").write_text("\n".join(lines))
    run(["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"], cwd=directory)
    log = (directory / "paper.log").read_text(errors="replace")
    return re.findall(r"(?:Overfull|Float too large).*", log)
