"""Dagster: the same steps as the command line, as assets, checks, schedules and sensors."""
