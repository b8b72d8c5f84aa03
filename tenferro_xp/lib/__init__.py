"""NumPy's `lib`, as far as xarray looks for it in a namespace."""

from tenferro_xp.lib import stride_tricks

__all__ = ["stride_tricks"]
