"""A lake on any S3-compatible store that honours conditional writes."""
