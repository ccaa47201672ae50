"""Kubernetes pods: their objects and events, read into pods and their starts."""
