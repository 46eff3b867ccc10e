"""Typesets a paper that inputs what `headway plot` wrote."""

import re

from support.process import run

CLASSES = {"ieee": "[conference]{IEEEtran}", "acm": "[sigconf]{acmart}"}


def typeset(directory, style, files):
    """Writes paper.pdf in the directory. Returns LaTeX's complaints of what does not fit."""
    inputs = (rf"\input{{{file.relative_to(directory)}}}" for file in files)
    lines = [
        rf"\documentclass{CLASSES[style]}\usepackage{{graphicx,booktabs}}\extrafloats{{200}}",
        r"\begin{document}\title{Figures}\maketitle",
        # Floats of two widths would otherwise wait for one another until the end.
        *(line + r"\clearpage" * (at % 6 == 5) for at, line in enumerate(inputs)),
        r"\clearpage\end{document}",
    ]
    (directory / "paper.tex").write_text("\n".join(lines))
    run(["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"], cwd=directory)
    log = (directory / "paper.log").read_text(errors="replace")
    return re.findall(r"(?:Overfull|Float too large).*", log)
