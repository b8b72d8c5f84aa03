"""The CUDA backend. Importing this package starts nothing."""
