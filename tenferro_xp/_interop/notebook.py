"""Where a notebook enters. What draws and times is imported only when it is first used."""

from typing import Any

from tenferro_xp._graph.reports import Report


def html(value: Any) -> str:
    """Draw an array, an explanation or a profile."""
    from tenferro_xp._interop import display

    return display.html(value)


def load_ipython_extension(shell: Any) -> None:
    """Add the magics ``%xp_timeit`` and ``%xp_profile``. ``%load_ext tenferro_xp`` calls this."""
    from tenferro_xp._interop import ipython

    ipython.register(shell)


Report.draw = html
