"""Imported tables and benchmark results, as typed rows."""
