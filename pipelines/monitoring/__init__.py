"""Monitoring: the status screen, checks, their alerts, and metrics for Prometheus."""
