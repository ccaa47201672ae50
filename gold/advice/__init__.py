"""What to change first: rules over starts, for `gold.advice` and for `explain`."""
