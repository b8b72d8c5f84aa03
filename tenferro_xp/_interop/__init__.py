"""How arrays meet the world outside the standard: NumPy's protocols, Dask, and display.

Many programs need none of it, so a module is loaded when `Array` first reaches for it.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tenferro_xp._interop import (
        dask_hooks,
        notebook,
        numpy_functions,
        numpy_methods,
        numpy_protocols,
        text,
    )
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return importlib.import_module(f"{__name__}.{name}")


__all__ = ["dask_hooks", "notebook", "numpy_functions", "numpy_methods", "numpy_protocols", "text"]
