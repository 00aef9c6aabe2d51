"""What a network is: its units, its encoding of inputs and targets, its file and its exports."""
