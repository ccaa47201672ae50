"""Trials: whether a campaign's variant starts faster than its baseline."""
