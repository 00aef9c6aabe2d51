"""The search: its settings, one generation, the run, and what comes out."""
