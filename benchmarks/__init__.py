"""tenferro_xp timed beside CuPy, PyTorch and JAX, from the same Array API source."""
