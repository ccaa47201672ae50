"""Typed rows, read out of bronze."""
