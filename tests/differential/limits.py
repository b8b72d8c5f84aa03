"""Smaller thresholds and caps, under which small arrays meet the decisions made for large ones."""

import contextlib
import functools
import importlib
import pkgutil
import sys

from tenferro_xp._api import cumulative
from tenferro_xp._graph import evaluate, record, settings

_PACKAGES = ("tenferro_xp._graph", "tenferro_xp._backends.cuda.fused")

CHOICES = {
    "SMALL": (8, 8, 64),
    "LAUNCH": (0, 1000),
    "MAX_OPS": (2, 5, 16),
    "MAX_WORDS": (30, 80),
    "MAX_REPEATED_OPS": (0, 4),
    "MAX_SWEEPS": (1, 2),
    "MAX_REDUCTIONS": (1, 2),
    "MAX_TARGETS": (1, 3),
    "MAX_PENDING_BYTES": (0, 500, 5000),
    "REVIEW_BYTES": (0, 300),
    "CHEAP_COPY_BYTES": (0,),
    "MIN_FUSED_SHARE": (0, 1),
    "SOFT_DEPTH": (2, 4, 10),
    "MAX_PENDING_NODES": (4, 16),
    "MAX_CACHED_WORDS": (1000,),
    "RUNS_BEFORE_FUSING": (1,),
    "USES_BEFORE_RECOGNIZING": (1,),
    "MIN_UNBOXED_SHARE": (0, 0.3),
    "MAX_RESIDENT_ROW": (4, 64),
    "MAX_NARROW_INDEX": (0,),
}


def draw(rng):
    share = rng.choice([0, 0.15, 0.3, 0.6])
    limits = {name: rng.choice(values) for name, values in CHOICES.items() if rng.random() < share}
    if share and rng.random() < 0.6:  # Most decisions hang on this one.
        limits["SMALL"] = rng.choice(CHOICES["SMALL"])
    return limits


@functools.cache
def _modules():
    """Imported late, so that the emulator can be installed first."""
    return [cumulative] + [
        importlib.import_module(f"{package}.{module.name}")
        for package in _PACKAGES
        for module in pkgutil.iter_modules(importlib.import_module(package).__path__)
    ]


@functools.lru_cache(maxsize=1)
def _memos(module_count):
    """Return the caches of layout arithmetic, some of which has read a limit."""
    modules = [x for name, x in sys.modules.items() if name.startswith("tenferro_xp.")]
    caches = {x for m in modules for x in vars(m).values() if type(x) is type(_modules)}
    return [cache for cache in caches if cache.cache_parameters()["typed"]]


def _forget():
    for memo in _memos(len(sys.modules)):
        memo.cache_clear()
    settings.set_fusion(settings.fusion)


def for_unfused(limits):
    """Apply only what sets the order of a sum. The rest must not change a bit."""
    kept = {name: limits[name] for name in ("SMALL", "MAX_RESIDENT_ROW") if name in limits}
    return applied(kept, spared=(".fused.maps",))


@contextlib.contextmanager
def applied(limits, spared=()):
    """Set each constant in every module that has it."""
    limits, modules = dict(limits), [m for m in _modules() if not m.__name__.endswith(spared)]
    if "SOFT_DEPTH" in limits:
        limits["HARD_DEPTH"] = 2 * limits["SOFT_DEPTH"]
    if "MAX_RESIDENT_ROW" in limits:
        limits["MAX_FUSED_SCAN"] = limits["MAX_RESIDENT_ROW"]
    if "MAX_PENDING_NODES" in limits:
        limits["REVIEW_PERIOD"] = limits["review_at"] = limits["MAX_PENDING_NODES"] // 2
    before = [(m, name, vars(m)[name]) for m in modules for name in limits if name in vars(m)]
    missing = limits.keys() - {name for _, name, _ in before}
    assert not missing, f"the planner has no {missing}"
    try:
        for module, name, _ in before:
            setattr(module, name, limits[name])
        _forget()
        yield
    finally:
        for module, name, value in before:
            setattr(module, name, value)
        _forget()
        evaluate.forget_plans()


@contextlib.contextmanager
def fusion(mode):
    """Run as a new process would under TENFERRO_FUSION."""
    before = settings.fusion
    settings.set_fusion(mode)
    evaluate.forget_plans()
    record._cut_places.clear()
    try:
        yield
    finally:
        settings.set_fusion(before)
