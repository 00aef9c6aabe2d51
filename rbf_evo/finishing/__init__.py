"""From the hall of fame to the networks that the user gets: stack, distil, extrapolate, calibrate."""
