"""Files as people have them, opened as streams of UTF-8."""
