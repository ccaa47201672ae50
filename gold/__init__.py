"""One SQL file per question."""
