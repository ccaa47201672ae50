"""Building silver and gold from bronze, and reading what was built."""
