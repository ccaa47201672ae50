"""The report: its sections filled in, as a page and as Markdown."""
