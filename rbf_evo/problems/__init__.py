"""What is minimised, as the kit that operators work with: rows of data, or the cost of a simulation."""
