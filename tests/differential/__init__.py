"""Random programs, run fused, unfused and on NumPy. ``python -m tests.differential --help``."""
