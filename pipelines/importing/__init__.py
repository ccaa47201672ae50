"""Landing files from disk, and withdrawing them."""
