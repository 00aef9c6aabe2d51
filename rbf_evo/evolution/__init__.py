"""The loop. It knows individuals, operators and fitness tuples, and nothing of rows."""
