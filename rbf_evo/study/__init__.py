"""Studies: several configs on several problems, with the statistics that a paper needs."""
