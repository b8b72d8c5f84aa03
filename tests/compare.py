"""Comparing our arrays with NumPy's, and drawing views of every stride pattern."""

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

import tenferro_xp as xp

quick = settings(
    max_examples=10,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


def put(values, dtype=None):
    return xp.asarray(np.array(values, dtype), copy=True)


def same(got, want, rtol=0.0):
    """``got`` is one of our arrays, or a sequence of them, with the shape and dtype of ``want``."""
    if isinstance(want, tuple | list):
        for pair in zip(got, want, strict=True):
            same(*pair, rtol)
        return
    assert isinstance(got, xp.Array)
    got, want = np.asarray(got), np.asarray(want)
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    if rtol:
        np.testing.assert_allclose(got, want, rtol=rtol, atol=rtol)
    else:
        np.testing.assert_array_equal(got, want)


@st.composite
def views(draw, min_dims=0, max_dims=3, min_side=0):
    """Draw the same strided, flipped and permuted view of ours and of NumPy's."""
    shape = draw(st.lists(st.integers(min_side, 4), min_size=min_dims, max_size=max_dims))
    key = (*[slice(None, None, draw(st.sampled_from([1, 1, -1, 2]))) for _ in shape], ...)
    order = tuple(draw(st.permutations(range(len(shape)))))
    base = np.random.default_rng(0).integers(-9, 10, shape).astype(float)
    return xp.permute_dims(put(base)[key], order), base[key].transpose(order)
