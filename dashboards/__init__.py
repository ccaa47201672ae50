"""One chart per question, and the report page."""
