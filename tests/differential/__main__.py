"""The long mode of the differential tester."""

import argparse
import multiprocessing
import os
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tests.differential.check import DEVICES
from tests.differential.endurance import unread_loop
from tests.differential.worker import tester_for, work

MAX_SHRUNK = 3  # By each worker: shrinking takes as long as hundreds of programs.


def main():
    parser = argparse.ArgumentParser("python -m tests.differential", description=__doc__)
    parser.add_argument("--device", choices=DEVICES, default="deferred")
    parser.add_argument("--programs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="that of the first program")
    parser.add_argument("--workers", type=int, default=1, help="processes")
    parser.add_argument("--seconds", type=float, default=1e9, help="start no program after this")
    parser.add_argument("--shrink", type=int, default=MAX_SHRUNK, help="failures, by each worker")
    parser.add_argument("--loop", type=int, help="instead, run this many steps without a read")
    options, began = parser.parse_args(), time.time()
    if options.loop:
        for sample in unread_loop(tester_for(options.device).device, options.loop):
            print(sample, flush=True)
        return False
    task = partial(work, options, began + options.seconds)
    if options.workers == 1:
        counts = task(0)
    else:
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        with ProcessPoolExecutor(options.workers, multiprocessing.get_context("spawn")) as pool:
            counts = sum(pool.map(task, range(options.workers)), Counter())
    differences = counts.pop("differences", 0)
    figures = ", ".join(f"{count:,} {what}" for what, count in counts.items())
    print(f"{options.device}: {differences} differences in {figures}; {time.time() - began:.0f} s")
    return bool(differences)


if __name__ == "__main__":
    sys.exit(main())
