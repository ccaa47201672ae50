"""One boot, told for a person: what `coldstart explain` prints, and its annotated page."""
