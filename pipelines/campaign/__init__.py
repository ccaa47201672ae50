"""Cold starts made on purpose: single probes, and campaigns of them that are safe to leave running."""
