"""One process's share of a long run."""

import time
import traceback
from functools import partial

from tenferro_xp._backends.cuda import discovery
from tenferro_xp._core import events
from tests import emulator
from tests.differential.check import Tester

MAX_DIFFERENCES = 20  # Then a worker stops: after a device fault, every program fails.


def tester_for(device):
    if device == "cuda" and not discovery.usable_count():
        emulator.install()
    return Tester(device)


def work(options, deadline, worker):
    tester = tester_for(options.device)
    for seed in range(options.seed + worker, options.seed + options.programs, options.workers):
        if time.time() > deadline or tester.counts["differences"] == MAX_DIFFERENCES:
            break
        # A listener changes the path that a launch takes, so only some programs have one.
        events.listeners[:] = [partial(_count, tester)] if seed % 8 == 0 else []
        shrinks = tester.counts["differences"] < options.shrink
        if report := tester.test(seed, shrinks):
            tester.counts["differences"] += 1
            print(report if shrinks else f"# seed {seed}: {report.failure}", end="\n\n", flush=True)
            if options.programs == 1:
                traceback.print_exception(report.failure)
    return tester.counts


def _count(tester, event):
    if event.kind == "kernel":
        tester.counts["kernels in every eighth program"] += 1
