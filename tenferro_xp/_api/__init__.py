"""The namespace, one module per chapter: check the arguments, then compose primitives."""
