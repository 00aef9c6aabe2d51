"""Where work runs: threads, processes and clusters."""
