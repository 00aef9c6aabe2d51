"""Networks with a unit on every row, judged by their likelihood and their leave-one-out error."""
