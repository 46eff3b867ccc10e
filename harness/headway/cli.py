"""The command line. Commands are imported when they run, so that --help answers at once."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from types import FrameType

from headway import SOURCE
from headway_plot import commands
from headway_plot.commands import count
from headway_results import HeadwayError, units

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

SUMMARIES = {
    "run": "measure a sweep with every MPI library of a site",
    "check": "build for each MPI library, and probe it",
    "settings": "list the libraries' settings that bear on overlap",
    "compare": "compare two runs or libraries, by series and point",
    "plot": "draw figures and tables for a paper",
    "report": "write one HTML page of findings and figures",
}
EXIT_STATUS = """exit status: 0 all is well; 1 a point failed or is missing, or compare found a
regression; 2 bad input; 3 compare lacks points or is inconclusive; 128 + N stopped by signal N"""


def main(arguments: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if arguments is None else arguments
    options = _parser().parse_args(commands.with_ranges_attached(words))
    for number in STOP_SIGNALS:
        # Under nohup, a hang-up is to stay ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    try:
        status: int = resolve_name(options.handler)(options)
        sys.stdout.flush()
    except HeadwayError as error:
        return _complain(str(error))
    except KeyboardInterrupt as interruption:
        return 128 + int(interruption.args[0])
    except BrokenPipeError:
        # As under `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        return _complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    return status


def _stop(number: int, _frame: FrameType | None) -> None:
    """Schedulers repeat their signal, and that must not cut the merge short."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt(number)


def _complain(message: str) -> int:
    print(f"headway: {message}", file=sys.stderr)
    return 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="headway",
        description="Measures how much MPI communication is hidden behind computation.",
        epilog=EXIT_STATUS,
    )
    version = (SOURCE / "VERSION").read_text().strip()
    parser.add_argument("--version", action="version", version=f"headway {version}")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, add_arguments, handler in (
        ("run", _run, "headway.running.run:main"),
        ("check", _check, "headway.running.check:main"),
        ("settings", lambda _: None, "headway.running.settings:main"),
        ("compare", _compare, "headway.comparing.compare:main"),
        ("plot", commands.add_plot_arguments, "headway_plot.actions:plot"),
        ("report", commands.add_report_arguments, "headway_plot.actions:report"),
    ):
        command = choices.add_parser(name, help=SUMMARIES[name], description=SUMMARIES[name])
        add_arguments(command)
        command.set_defaults(handler=handler, describe_trace=_describe_trace)
    return parser


def _describe_trace(path: Path) -> object:
    return resolve_name("headway.system.traces:describe_with_any_program")(path)


def _shipped(folder: str) -> str:
    return ", ".join(sorted(path.stem for path in (SOURCE / folder).glob("*.toml")))


def _percent(text: str) -> float:
    number = text.removesuffix("%")
    if not (text.endswith("%") or text == "0") or not number.replace(".", "", 1).isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a percentage such as 5%")
    return float(number) / 100


def _seconds(text: str) -> float:
    seconds = units.seconds(text)
    if not seconds or not 0 < seconds <= units.LONGEST_S:
        raise argparse.ArgumentTypeError(f"'{text}' is not a duration such as 90s, 5min or 2h")
    return seconds


def _site(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--site",
        help=f"a site file, or one of: {_shipped('configs/sites')} "
        "(default: the libraries on PATH, on this host or in this allocation)",
    )
    parser.add_argument(
        "--library",
        action="append",
        metavar="NAME",
        help="use only this library, or LIBRARY+SETTING; repeat for more",
    )
    parser.add_argument(
        "--try-settings",
        action="store_true",
        help="add each library's settings that bear on overlap; `headway settings` lists them",
    )


def _run(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sweep", nargs="?", help=f"a sweep file, or one of: {_shipped('configs')}")
    add(
        "--trace",
        action="append",
        metavar="DIR",
        help="replay this trace of headway-exec --record, alone or instead of the sweep's; "
        "repeat for more",
    )
    _site(parser)
    add("--out", type=Path, metavar="DIR", help="the run directory (default: results/SWEEP-DATE)")
    add(
        "--nodes",
        type=lambda text: [count(part.strip()) for part in text.split(",")],
        metavar="N,N",
        help="node counts for every experiment, instead of the sweep's",
    )
    how_many = parser.add_mutually_exclusive_group().add_argument
    how_many(
        "--launches",
        type=lambda text: count(text, 1000),
        metavar="N",
        help="exactly N launches of each point (default: more where intervals are wide)",
    )
    how_many(
        "--time-budget",
        type=_seconds,
        metavar="TIME",
        help="repeat imprecise points until each library has taken this long, as in 10min",
    )
    add(
        "--dry-run",
        action="store_true",
        help="print the commands and their cost; build and launch nothing",
    )
    add("--resume", action="store_true", help="run what is missing in DIR")
    add(
        "--retry-failed",
        action="store_true",
        help="with --resume: also run what crashed or timed out",
    )
    add(
        "--job-nodes",
        type=count,
        metavar="N",
        help="for batch scripts: only launches on N nodes",
    )


def _check(parser: argparse.ArgumentParser) -> None:
    _site(parser)
    parser.add_argument("--nodes", type=count, metavar="N", help="default: 2 where there are two")
    parser.add_argument(
        "--save-site",
        type=Path,
        metavar="FILE",
        help="write the site, with what --try-settings has added, to a new file",
    )


def _compare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("a", type=Path, metavar="A", help="the baseline: a run directory or a CSV file")
    add("b", type=Path, metavar="B", nargs="?", help="what is compared with it (default: A)")
    add("--libraries", nargs=2, metavar=("OF_A", "OF_B"), help="compare these two libraries")
    add("--metric", help="comm_us, exposed_us or total_us (default: those that suit each point)")
    add(
        "--tolerance",
        type=_percent,
        default="5%",
        help="smaller differences do not count (default: 5%%)",
    )
    add("--all", action="store_true", help="print every comparison, not only the differences")
    add("--csv", type=Path, metavar="FILE", help="write every comparison to a new file")
