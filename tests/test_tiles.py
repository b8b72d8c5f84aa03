import pytest

import tenferro_xp as xp
from tenferro_xp._backends.cuda.tiles import validate
from tenferro_xp._core import errors


@pytest.mark.parametrize(
    ("extents", "wmma"),
    [((1,), None), ((4096, 4096), (16, 16, 16)), ((32, 32), (8, 32, 16)), ([2, 2, 2], [32, 8, 16])],
)
def test_tiles_at_the_limits_are_accepted(extents, wmma):
    validate(extents, wmma)


@pytest.mark.parametrize(
    ("extents", "wmma", "error", "message"),
    [
        ((4096, 4096, 2), None, errors.TooManyElements, "too many elements.*33554432.*16777216"),
        ((8192, 8192), None, errors.TooManyElements, "too many elements"),
        ((32, 48), None, errors.NonPowerOfTwo, "48 .*power of two"),
        ((0, 32), None, errors.NonPowerOfTwo, "0 .*power of two"),
        ((-4, -4), None, errors.NonPowerOfTwo, "-4 .*power of two"),
        ((1, 8192), None, errors.DimensionTooLarge, "8192 exceeds.*4096"),
        ((32, 32), (16, 16, 8), errors.InvalidWmmaShape, "Invalid WMMA.*m16n16k8.*m16n16k16"),
        ((32, 32), (16, 16), errors.InvalidWmmaShape, "Invalid WMMA"),
    ],
)
def test_a_faulty_tile_is_refused_with_its_value_and_the_limit(extents, wmma, error, message):
    with pytest.raises(error, match=message) as caught:
        validate(extents, wmma)
    assert isinstance(caught.value, xp.TileError)
