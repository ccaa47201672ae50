"""Which of a worker's seconds its provider bills."""
