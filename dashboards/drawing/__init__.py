"""The kinds of chart that sections are drawn with."""
