"""record_heat.py DIR COLUMNS ROWS STEPS: records examples/heat.c in DIR, on the first library."""

import subprocess
import sys
from pathlib import Path

from headway.system import build
from headway.system.machine import Layout
from headway.system.session import open_session
from headway_results import HeadwayError

TIMEOUT_S = 120


def record(directory: Path, arguments: list[str]) -> None:
    session = open_session(None, None)
    library, heat = session.libraries[0], directory.absolute() / "heat"
    variant, (*_, recorder) = library.variants[0], build.build_exec(library)
    launcher = variant.launch_command(Layout(session.nodes[0], ranks=2), session.machine)
    for command in (
        [library.mpicc, "-O2", "-g", "examples/heat.c", "-o", heat],
        [*launcher, recorder, "--record", heat.with_suffix(".trace"), heat, *arguments],
    ):
        subprocess.run(command, env=variant.environment, timeout=TIMEOUT_S, check=True)


if __name__ == "__main__":
    try:
        record(Path(sys.argv[1]), sys.argv[2:])
    except (HeadwayError, subprocess.SubprocessError) as error:
        sys.exit(f"cannot record examples/heat.c: {error}")
