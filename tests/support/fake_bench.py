"""Stands in for headway-bench, without MPI, and goes wrong on request.

Its one benchmark, pww, has the axes --op and --size; it ignores --matrix. Variables say what
happens:

    FAULTS   words such as crash:4, hang:8, corrupt:2, skip:1, tear:4 or scatter:3, by size,
             or `all` for every size; `start` hangs before the context, `refuse` exits there,
             `cripple` gives it a latency of 16 ms, `linger` hangs after the last row
    ONCE     a file: the faults happen only in the launch that creates it
    CONTEXT  JSON that overrides the context record
    WITH     a variable: the faults happen only where it is set
    SAYS     what the library prints
    TRACE    a file that gets the process id and the sizes of each launch
    PAUSE    seconds that each point takes
"""

import json
import os
import signal
import sys
import time

AXES = ["op", "size_bytes"]
TEXTS = ["flags", "verified", "path", "helper_on", "thread_level"]
METRICS = ["comm_us", "comm_lo_us", "comm_hi_us", "samples"]
ROLES = {
    "index": ["point"],
    "identity": ["benchmark", "library", "ranks", "nodes"],
    "axis": AXES,
    "status": ["status", "reason"],
    "text": TEXTS,
    "metric": METRICS,
}
OPTIONS = {"op": "op", "size": "size_bytes", "budget": None, "seed": None, "raw": None}
OPTIONS["matrix"] = "matrix"


def option(name, default=None):
    return sys.argv[sys.argv.index(f"--{name}") + 1] if f"--{name}" in sys.argv else default


def listing():
    return {
        "version": "0",
        "options": [{"name": n, "column": c, "default": "1ms"} for n, c in OPTIONS.items()],
        "benchmarks": [{"name": "pww", "axes": {"op": {}, "size": {}, "matrix": {}}}],
        "columns": [{"name": n, "role": role} for role, names in ROLES.items() for n in names],
    }


def numbers(text, separator):
    for part in text.split(","):
        first, _, last = part.partition(separator)
        yield from range(int(first), int(last or first) + 1)


def plan():
    if option("progress"):  # The probe of `headway check`.
        return [("isend", 1), ("isend", 2)]
    sizes = list(numbers(option("size", "1"), ".."))
    return [(op, size) for op in option("op", "isend").split(",") for size in sizes]


def faults():
    if os.environ.get("WITH", "PATH") not in os.environ:
        return []
    if "ONCE" in os.environ:
        if os.path.exists(os.environ["ONCE"]):
            return []
        open(os.environ["ONCE"], "w").close()
    return os.environ.get("FAULTS", "").split()


def hang():
    """In a session of its own, as ranks are."""
    if os.fork() == 0:
        os.setsid()
        trace("stray")
    time.sleep(600)


def trace(text):
    if "TRACE" in os.environ:
        with open(os.environ["TRACE"], "a") as file:
            file.write(f"{os.getpid()} {text}\n")


def write_context(nodes, crippled):
    context = {
        "nodes": nodes,
        "ranks": int(option("ranks")),
        "threads": [],
        "library": "Fake MPI 1.0",
        "library_version": "",
        "library_path": "",
        "thread_level": "single",
        "latency_path": "off-node",
        "latency_us": 16e3 if crippled else 1.0,
        "bandwidth_mb_s": 1e4,
        "shared_cores": False,
    }
    with open(option("csv").removesuffix(".csv") + ".context.json", "w") as file:
        json.dump(context | json.loads(os.environ.get("CONTEXT", "{}")), file)


def row(index, op, size, nodes, due):
    start = f"{index},pww,fake,{option('ranks')},{nodes},{op},{size}"
    if "corrupt" in due or "skip" in due:
        outcome = "failed,wrong data" if "corrupt" in due else "skipped,not here"
        return f"{start},{outcome}{',' * (len(TEXTS) + len(METRICS))}\n"
    time_us = size
    if "scatter" in due:
        with open(os.environ["TRACE"]) as file:
            time_us *= len(file.readlines())
    return f"{start},ok,,,true,,,single,{time_us},{time_us * 0.99},{time_us * 1.01},1000\n"


def measure():
    everything, wrong, nodes = plan(), faults(), int(os.environ["NODES"])
    points = [(index, *everything[index]) for index in numbers(option("only", "0-1"), "-")]
    print(os.environ.get("SAYS", ""), flush=True)
    trace(",".join(str(size) for _, _, size in points))
    if "refuse" in wrong:
        sys.exit("headway-bench: not today")
    if "start" in wrong:
        hang()
    write_context(nodes, "cripple" in wrong)
    with open(option("csv"), "w", buffering=1) as file:
        file.write(",".join(name for names in ROLES.values() for name in names) + "\n")
        for index, op, size in points:
            due = [word.split(":")[0] for word in wrong if word.endswith((f":{size}", ":all"))]
            line = row(index, op, size, nodes, due)
            if "PAUSE" in os.environ:
                time.sleep(float(os.environ["PAUSE"]))
            if "tear" in due:
                print(line[:-3], end="", file=file, flush=True)
            if "crash" in due or "tear" in due:
                os.kill(os.getpid(), signal.SIGKILL)
            if "hang" in due:
                hang()
            file.write(line)
    if "linger" in wrong:
        hang()


if sys.argv[1] == "list":
    print(json.dumps(listing()))
elif int(option("only", "0").rpartition(",")[2].rpartition("-")[2]) >= len(plan()):
    sys.exit("headway-bench: --only goes past the plan's last point")
elif "--plan" in sys.argv:
    print("point,benchmark,op,size_bytes,status,reason")
    print("".join(f"{at},pww,{op},{size},ok,\n" for at, (op, size) in enumerate(plan())), end="")
else:
    measure()
