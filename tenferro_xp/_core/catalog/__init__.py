"""The primitive operations, one module per chapter. A backend implements these and no more."""
