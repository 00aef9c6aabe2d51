"""What a user may ask of a network beyond the usual losses: terms that are written in NumPy, row by row."""
