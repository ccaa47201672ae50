"""The table reader: text in any dialect, to cells, to typed columns."""
