"""Arrays, plans and profiles as HTML, with no script and nothing to fetch."""

from tenferro_xp._array import Array
from tenferro_xp._graph.explanation import Explanation
from tenferro_xp._graph.profiling import Profile
from tenferro_xp._interop.display import arrays, plans, profiles
from tenferro_xp._interop.display.markup import styled


def html(value: Array | Explanation | Profile) -> str:
    if isinstance(value, Array):
        return styled(arrays.draw(value))
    return styled(plans.draw(value) if isinstance(value, Explanation) else profiles.draw(value))
