"""python -m benchmarks <suite>; benchmarks/README.md describes the method."""

import argparse
import importlib
import os
import sys
from pathlib import Path
from time import perf_counter

from benchmarks import publish, report
from benchmarks.case import Setup
from benchmarks.harness import Session
from benchmarks.libraries import LIBRARIES

SUITES = {
    "programs": "whole programs, large and small, against eager and compiled peers",
    "basics": "single operations, first calls, import, the CPU device and transfers",
    "sweep": "every function on shapes drawn from the seed",
    "consumers": "calls into SciPy and scikit-learn",
}


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(prog="python -m benchmarks")
    commands = main.add_subparsers(dest="suite", required=True)
    for name, summary in SUITES.items():
        add = commands.add_parser(name, help=summary).add_argument
        add("--only", nargs="+", default=[], metavar="NAME", help="cases or groups; * matches")
        add("--sizes", nargs="+", default=[], choices=["large", "medium", "small"])
        add("--libraries", nargs="+", choices=list(LIBRARIES))
        add("--json", type=Path, metavar="FILE", help="write the figures here as they come")
        add("--seed", type=int, default=0, help="of the inputs, and of the sweep's shapes")
        add("--peers-from", type=Path, metavar="FILE", help="time only tenferro_xp, against these")
        add("--profile", action="store_true", help="print tenferro_xp's kernels for each case")
        add("--smoke", action="store_true", help="tiny sizes, on the CPU unless --device is given")
        add("--device", choices=["cuda", "cpu"])
        timeout = 20 if name == "sweep" else 60
        add("--timeout", type=float, default=timeout, help="seconds for one case in one library")
        add("--cores", type=int, default=os.cpu_count(), help="processes that compile at once")
    add = commands.add_parser("beyond_memory", help="Dask on more than a GPU holds").add_argument
    add("--gigabytes", type=float, default=200)
    add("--chunk-gigabytes", type=float, default=2)
    add("--repeats", type=int, default=3)
    backends = ["tenferro_xp", "cupy"]
    add("--libraries", dest="backends", nargs="+", choices=backends, default=backends)
    add("--json", dest="path", type=Path, metavar="FILE", help="write the figures here")
    add = commands.add_parser("publish", help="a table and a chart of `programs`").add_argument
    add("json", type=Path)
    add("--chart", type=Path, metavar="FILE", help="write the SVG chart here")
    return main


def main() -> int:
    options = vars(parser().parse_args())
    if options["suite"] == "publish":
        publish.main(options["json"], options["chart"])
        return 0
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    if options["suite"] == "beyond_memory":
        return importlib.import_module(f"benchmarks.{options.pop('suite')}").main(**options)
    options["device"] = options["device"] or ("cpu" if options["smoke"] else "cuda")
    setup = Setup(*(options.pop(name) for name in Setup._fields))
    session = Session(setup, **options)
    importlib.import_module(f"benchmarks.{setup.suite}").main(session)
    if "machine" not in session.results:
        sys.exit(f"{setup.suite} has no case or group that matches {' '.join(session.only)}")
    session.save()
    faulty = [row for row in session.results["rows"] if report.verdict(row)]
    for row in faulty:
        print(report.verdict(row), row["key"], report.figure(row, "tenferro_xp", "error") or "")
    print(", ".join(" ".join(pair) for pair in session.results["versions"].items()))
    if session.peers_from:
        print(f"Peers' figures are from {session.peers_from}, not from this run.")
    print(f"Finished in {perf_counter() - session.started:.0f} s")
    return 1 if faulty else 0


if __name__ == "__main__":
    sys.exit(main())
