"""The quick mode of the differential tester, and faults planted to show what it catches."""

import pytest

from tenferro_xp._graph import access, inline, lower, planner, sharing, trace, writes
from tests.differential import check, program


@pytest.mark.parametrize("first", range(0, 120, 40))
def test_fusion_changes_nothing(first):
    tester = check.Tester("deferred")
    for seed in range(first, first + 40):
        assert tester.test(seed) is None


@pytest.mark.parametrize("seed", range(4))
def test_fusion_changes_nothing_in_cuda_kernels(gpu, seed):
    assert check.Tester("cuda").test(seed, shrinks=False) is None


def write_under_pending_readers(patch):
    patch(sharing, "_references", lambda storage: sharing._ALONE)


def overlap_unnoticed(patch):
    patch(writes, "_overlaps", lambda *args: False)


def shared_memory_read_later(patch):
    patch(sharing, "IMMEDIATE", 1)


def held_buffer_reused(patch):
    patch(trace, "OWN_REFERENCES", trace.OWN_REFERENCES + 1)


def buffer_reused_while_read_elsewhere(patch):
    donors = planner._donors

    def careless(graph, kernel, *args):
        place = next((x.at for x in kernel.code if x.op is planner.STORE), None)
        code = tuple(x._replace(at=place) if x.op is planner.LOAD else x for x in kernel.code)
        return donors(graph, kernel._replace(code=code), *args)

    patch(planner, "_donors", careless)


def carry_into_another_axis_unnoticed(patch):
    patch(access, "reach", lambda *args: (0, 0))


def piece_one_element_short(patch):
    def short(*args):
        found = access.into_piece(*args)
        if found and found.box and found.box[-1][0] and found.box[-1][1] - found.box[-1][0] > 1:
            start, stop = found.box[-1]
            return found._replace(box=(*found.box[:-1], (start + 1, stop)))
        return found

    patch(inline, "into_piece", short)


def load_unguarded(patch):
    emit = lower.Lowering._emit

    def unguarded(self, op, dtype, *args, **fields):
        is_plain = op is lower.LOAD and not fields.get("extent")
        return emit(self, op, dtype, *(() if is_plain else args), **fields)

    patch(lower.Lowering, "_emit", unguarded)


def plan_reused_at_another_offset(patch):
    essence = trace.Graph.essence

    def without_offsets(self, shifts):
        return tuple(x for x in essence(self, shifts) if type(x) is not int)

    patch(trace.Graph, "essence", without_offsets)


FAULTS = [
    write_under_pending_readers,
    overlap_unnoticed,
    shared_memory_read_later,
    held_buffer_reused,
    buffer_reused_while_read_elsewhere,
    carry_into_another_axis_unnoticed,
    piece_one_element_short,
    load_unguarded,
    plan_reused_at_another_offset,
]


def first_failure(tester):
    return next(filter(None, (tester.test(seed, shrinks=False) for seed in range(400))), None)


@pytest.mark.parametrize("plant", FAULTS)
def test_a_planted_fault_is_caught(monkeypatch, plant):
    tester = check.Tester("deferred")
    with monkeypatch.context() as context:
        plant(context.setattr)
        report = first_failure(tester)
    assert report
    assert tester.test(report.seed, shrinks=False) is None


def test_a_failure_shrinks_to_a_few_lines(monkeypatch):
    tester = check.Tester("deferred")
    write_under_pending_readers(monkeypatch.setattr)
    report = tester.test(first_failure(tester).seed)
    assert len(program.source(report.program).splitlines()) <= 10
