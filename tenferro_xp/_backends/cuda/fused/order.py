"""The order in which a reduction meets its elements: a function of its rows and the GPU alone."""

import math
from typing import NamedTuple

from tenferro_xp._core.kernel import SMALL, Rows
from tenferro_xp._core.layout import ceil_div

MAX_TEAM = 1024
MAX_RESIDENT_ROW = 16_384  # One block keeps a row this long in registers.
BLOCK = 256
COLUMN_BLOCK = 512  # Larger, so that the last block has more threads to add up the splits.
COLUMN_BLOCKS_AT_ONCE = 2
SPLITS_PER_MULTIPROCESSOR = 16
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


def arrange(rows: Rows, multiprocessors: int, width: int = 1) -> Order:
    """A reduction that is exact in any order may take ``width`` narrow elements in place of one."""
    if rows.inner > 1:
        return _columns(rows, multiprocessors, width)
    results, length, _ = rows
    is_split = length > MAX_RESIDENT_ROW and results < 4 * multiprocessors
    if results * length <= SMALL:
        run, rounds = 1, 4
    else:
        run = 4 * width if results == 1 else math.gcd(length, 4 * width)
        run, rounds = (run, 4) if run >= 4 else (width, 8 if length <= 512 * width else 16)
        # A team is a power of two, so many lengths leave a quarter of its rounds idle.
        if not is_split and 4 * length <= 3 * power_of_two(length):
            rounds = rounds * 3 // 4
        rounds = min(rounds, power_of_two(ceil_div(length, run)))
    chunks = ceil_div(length, run * rounds)
    if not is_split:
        team = min(MAX_TEAM, power_of_two(chunks))
        return Order(run, rounds, team, 1, max(team, BLOCK))
    # More blocks than run at once, so that the last wave is short.
    splits = min(
        ceil_div(chunks, BLOCK), ceil_div(SPLITS_PER_MULTIPROCESSOR * multiprocessors, results)
    )
    return Order(run, rounds, BLOCK, max(2, splits), BLOCK)


def _columns(rows: Rows, multiprocessors: int, width: int) -> Order:
    results, length, inner = rows
    small = results * length <= SMALL
    lanes = 1 if small else inner if inner <= 4 else math.gcd(inner, 4)
    spacing = min(32, power_of_two(inner // lanes))
    rounds = 4 if small else min(8 * width, 16, power_of_two(length))
    # Enough threads to fill the GPU twice, and at least a warp on each stretch of memory.
    wanted = 2 * THREADS_PER_MULTIPROCESSOR * multiprocessors * lanes // results
    team = power_of_two(max(1, min(max(wanted, 32 // spacing), length // rounds)), down=True)
    team = min(team, COLUMN_BLOCK // spacing)
    threads = max(BLOCK, team * spacing)
    tiles = ceil_div(results, lanes * threads // team)
    # All the blocks of a split run at once.
    splits = min(COLUMN_BLOCKS_AT_ONCE * multiprocessors // tiles, length // (32 * team))
    return Order(1, rounds, team, 1 if small else max(1, splits), threads, spacing, lanes)
