"""How arrays meet the world outside the standard: NumPy's protocols and methods, and display."""
