"""The calls that users make, each a thin face on the search."""
