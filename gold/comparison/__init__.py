"""Whether one set of starts is slower than another, overall and in each phase."""
