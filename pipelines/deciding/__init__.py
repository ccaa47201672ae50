"""What `whatif` and `compare` read from files and the lake, and how they word their answers."""
