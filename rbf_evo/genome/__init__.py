"""What evolves: the individual and its genes, and the kit that operators work with."""
