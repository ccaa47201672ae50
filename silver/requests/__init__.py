"""Requests: each counted once, joined to the start that it waited for, its delay split."""
