"""Holding a program's fused runs against its unfused one, and shrinking a program that fails."""

import random
from collections import Counter

import numpy as np

import tenferro_xp as xp
from tests.deferred_cpu import DeferredCpu
from tests.differential import limits
from tests.differential.generator import Generator
from tests.differential.program import Loop, Program, Statement, compiled, scope, source, steps
from tests.differential.reference import Difference, Lockstep, first_of

DEVICES = ("deferred", "cuda")


class Tester:
    def __init__(self, device):
        self._deferred = DeferredCpu() if device == "deferred" else None
        self.device = self._deferred.device if self._deferred else xp.Device(device)
        self.counts = Counter()
        self._bound = {}

    def test(self, seed, shrinks=True):
        """Check the program of one seed. Return None, or a report on how it failed."""
        rng = random.Random(seed)
        program = Program([], limits.draw(rng))
        if self._deferred:
            self._deferred.longest_row = rng.choice([0, 6, 16_384, 16_384])
        self.counts["programs"] += 1
        self._bound.clear()
        failure = self._check(program, lambda run: Generator(rng, run, program.lines).write())
        if failure is None:
            return None
        if shrinks and failure.kind != "the tester failed":
            program, failure = self._shrink(program, failure)
        return Report(seed, program, failure)

    def _check(self, program, drive):
        """Return the first difference, if any. ``drive`` feeds the program to a `Lockstep`."""
        try:
            with xp.default_device(self.device):
                with limits.for_unfused(program.limits), limits.fusion("off"):
                    lockstep = Lockstep(self._bound)
                    drive(lockstep)
                expected, statements = lockstep.log, list(steps(program.lines))
                del lockstep
                with limits.applied(program.limits):
                    for mode in ("always", "auto"):
                        with limits.fusion(mode):
                            _run_fused(mode, statements, expected)
        except Difference as difference:
            return difference
        except Exception as error:  # One such program must not end a long run.
            difference = Difference("the tester failed", "see the cause")
            difference.__cause__ = error
            return difference
        self.counts.update(
            statements=len(statements), reads=len(expected), elements=sum(x.size for x in expected)
        )
        return None

    def _replay(self, program):
        """Return the lines that NumPy still accepts, and the difference that they show."""
        kept = []

        def drive(lockstep):
            for line in program.lines:
                kept.append(line)
                if not all(map(lockstep.run, steps([line]))):
                    if isinstance(line, Loop):  # Part of it has run.
                        raise Difference("invalid", "NumPy refuses a statement in a loop")
                    kept.pop()

        accepted = Program(kept, program.limits)
        return accepted, self._check(accepted, drive)

    def _shrink(self, program, failure):
        counts, position, improved = self.counts.copy(), 0, False
        while True:
            candidates = _simpler(program, self._bound)
            if position >= len(candidates):
                if not improved:
                    self.counts = counts
                    return program, failure
                position, improved = 0, False
                continue
            candidate, found = self._replay(candidates[position])
            if found and found.kind == failure.kind:
                program, failure, improved = candidate, found, True
            else:
                position += 1


class Report:
    def __init__(self, seed, program, failure):
        self.seed, self.program, self.failure = seed, program, failure

    def __repr__(self):
        cause = self.failure.__cause__
        because = f"\n# {type(cause).__name__}: {cause}" if cause else ""
        return f"# seed {self.seed}: {self.failure}{because}\n{source(self.program)}"


def _run_fused(mode, statements, expected):
    log, reads = [], iter(expected)
    names = scope(log)
    for statement in statements:
        try:
            exec(compiled(statement.source), names)
        except Exception as error:
            raise Difference(f"{mode} raises {type(error).__name__}", statement.source) from error
        if log:
            _compare_bits(f"{mode} differs from unfused", statement, log.pop(), next(reads))


def _compare_bits(kind, statement, got, expected):
    if (got.shape, got.dtype) != (expected.shape, expected.dtype):
        raise Difference(kind, f"{statement.source} gives {got.dtype}{got.shape}")
    if got.tobytes() == expected.tobytes():
        return
    wrong = np.zeros(got.shape, bool)
    for a, b in ((got.real, expected.real), (got.imag, expected.imag)):
        bits = f"u{a.itemsize}"
        with np.errstate(invalid="ignore"):
            wrong |= (a.view(bits) != b.view(bits)) & ((a == a) | (b == b))
    if wrong.any():
        raise Difference(kind, f"{statement.source} {first_of(wrong, got, expected)}")


def _simpler(program, bound):
    """Return programs with one part less, the boldest cuts first."""
    lines, constants = program
    variants = list(_without_runs(lines))
    for k, line in enumerate(lines):
        if isinstance(line, Loop):
            simpler = [[Statement("i = 0"), *line.body]]
            simpler += [[Loop(n, line.body)] for n in {line.count // 2, line.count - 1} if n > 1]
            simpler += [[Loop(line.count, body)] for body in _without_runs(line.body) if body]
            variants += [[*lines[:k], *part, *lines[k + 1 :]] for part in simpler]
        elif line in bound and " = array(" not in line.source:  # Fresh data cuts what led to it.
            fresh = Statement(f"{line.result} = array{(2, *bound[line])}", line.result)
            variants.append([*lines[:k], fresh, *lines[k + 1 :]])
    fewer = [{k: v for k, v in constants.items() if k != name} for name in constants]
    return [Program(x, constants) for x in variants] + [Program(lines, x) for x in fewer]


def _without_runs(lines):
    length = max(1, len(lines) // 2)
    while length:
        for end in range(len(lines), 0, -length):
            yield [*lines[: max(0, end - length)], *lines[end:]]
        length //= 2
