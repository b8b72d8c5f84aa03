"""The CPU device: each primitive runs at its call, on NumPy."""
