"""python -m conformance {array-api PATH, scipy, sklearn, extra} [options] [-- pytest options]"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from conformance import report, suites


def parse(argv: list[str]) -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--device", help="cpu or cuda:N; by default, the library's default")
    common.add_argument("-n", "--workers", default="auto", help="processes (default: one a core)")
    common.add_argument("--junit", type=Path, help="keep the full results in this XML file")
    common.add_argument(
        "--only", nargs="+", help="run the test files with one of these in the path"
    )
    parser = argparse.ArgumentParser(prog="python -m conformance", usage=__doc__)
    commands = parser.add_subparsers(dest="suite", required=True, prog=parser.prog)
    standard = commands.add_parser("array-api", parents=[common], help="data-apis/array-api-tests")
    standard.add_argument("checkout", type=Path)
    standard.add_argument("--module", choices=list(suites.MODULES), default="tenferro_xp")
    standard.add_argument("--examples", type=int, default=100, help="for each test (default: 100)")
    for name, consumer in suites.CONSUMERS.items():
        command = commands.add_parser(
            name, parents=[common], help=f"{consumer.package}'s own tests"
        )
        command.add_argument("--quick", action="store_true", help="a slice of under a minute")
    cut = argv.index("--") if "--" in argv else len(argv)
    options = parser.parse_args(argv[:cut])
    options.pytest = argv[cut + 1 :]
    return options


def run(suite: suites.Suite, options: argparse.Namespace, scratch: Path) -> int:
    files = [str(f) for f in suite.files if any(part in str(f) for part in options.only or [""])]
    if not files:
        sys.exit(f"no test file has any of {options.only} in its path")
    results = (options.junit or scratch / "results.xml").resolve()
    results.unlink(missing_ok=True)
    project = str(Path(__file__).resolve().parent.parent)
    search_path = os.pathsep.join(filter(None, [project, os.environ.get("PYTHONPATH")]))
    environment = {"OMP_NUM_THREADS": "1", **os.environ, **suite.environment}
    environment["PYTHONPATH"] = search_path
    if options.device:
        environment["TENFERRO_DEVICE"] = options.device
    command = [
        *(sys.executable, "-m", "pytest", "-q", "-rN", "--tb=short", "--disable-warnings"),
        *("-p", f"conformance.plugins.{suite.plugin}", "-p", "no:cacheprovider"),
        *("-p", "no:benchmark"),  # If installed, it warns under several workers.
        *(f"--rootdir={suite.root}", f"--confcutdir={suite.root}", f"--junitxml={results}"),
        *(["-n", options.workers] if options.workers not in ("0", "1") else []),
        *files,
        *suite.options,
        *options.pytest,
    ]
    # In a folder of its own, so that nothing is left in the suite or taken from our settings.
    status = subprocess.run(command, cwd=scratch, env=environment, check=False).returncode
    if not results.exists():
        return status or 1
    outcomes = report.read(results)
    print(report.render(outcomes, suite.chapter, suite.excuse))
    if status not in (0, 1):  # Pytest itself went wrong, or found no test.
        return status
    return int(any(x.status == "failed" and not suite.excuse(x) for x in outcomes))


def main() -> int:
    options = parse(sys.argv[1:])
    if options.suite == "array-api":
        suite = suites.standard(options.checkout, options.module, options.examples)
    else:
        suite = suites.consumer(options.suite, options.quick)
    with tempfile.TemporaryDirectory() as scratch:
        return run(suite, options, Path(scratch))


if __name__ == "__main__":
    sys.exit(main())
