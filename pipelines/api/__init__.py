"""The Python interface, which `coldstart` re-exports. It calls the same functions as the commands."""
