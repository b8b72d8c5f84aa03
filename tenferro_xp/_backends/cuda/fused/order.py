"""The order in which a reduction meets its elements: a function of its rows and the GPU alone."""

from typing import NamedTuple

from tenferro_xp._core.kernel import Rows

SMALL = 1 << 16  # Elements, up to which a kernel's time is that of its launch.
MAX_TEAM = 1024
MAX_RESIDENT_ROW = 16_384  # One block keeps a row this long in registers.
BLOCK = 256
COLUMN_BLOCK = 512  # Larger, so that the last block has more threads to add up the splits.
THREADS_PER_MULTIPROCESSOR = 2048


class Order(NamedTuple):
    """See kernels/reduce.cuh."""

    run: int
    rounds: int
    team: int
    splits: int
    threads: int
    spacing: int = 1  # Between the threads of a team, so that a warp reads neighbouring columns.
    lanes: int = 1  # Columns that a thread can take together.


def power_of_two(n: int, down: bool = False) -> int:
    return 1 << (n.bit_length() - 1 if down else (n - 1).bit_length())


def arrange(rows: Rows, multiprocessors: int, run: int = 4) -> Order:
    """A reduction that is exact in any order may ask for a longer ``run``."""
    small = rows.results * rows.length <= SMALL
    if rows.inner > 1:
        return _columns(rows, multiprocessors, small)
    results, length, _ = rows
    while run > 4 and results > 1 and length % run:
        run //= 2
    run, rounds = (1, 4) if small else (run, 4) if results == 1 or length % run == 0 else (1, 8)
    if length <= MAX_RESIDENT_ROW or results >= 4 * multiprocessors:
        team = min(MAX_TEAM, power_of_two(-(-length // (run * rounds))))
        return Order(run, rounds, team, 1, max(team, BLOCK))
    # Many more blocks than run at once, so that the last wave is short.
    chunks = -(-length // (BLOCK * run * rounds))
    return Order(
        run, rounds, BLOCK, max(2, min(chunks, -(-32 * multiprocessors // results))), BLOCK
    )


def _columns(rows: Rows, multiprocessors: int, small: bool) -> Order:
    results, length, inner = rows
    lanes = 1 if small else inner if inner <= 4 else 4 if inner % 4 == 0 else 2 - inner % 2
    spacing = min(32, power_of_two(inner // lanes))
    rounds = 4 if small else 8
    # Enough threads to fill the GPU twice, and at least a warp on each stretch of memory.
    wanted = 2 * THREADS_PER_MULTIPROCESSOR * multiprocessors * lanes // results
    team = power_of_two(max(1, min(max(wanted, 32 // spacing), length // rounds)), down=True)
    team = min(team, COLUMN_BLOCK // spacing)
    threads = max(BLOCK, team * spacing)
    tiles = -(-results // (lanes * threads // team))
    splits = 1
    if not small and tiles < 2 * multiprocessors:
        splits = max(1, min(4 * multiprocessors // tiles, length // (4 * team * rounds)))
    return Order(1, rounds, team, splits, threads, spacing, lanes)
