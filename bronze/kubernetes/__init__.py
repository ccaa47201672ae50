"""A read-only client for Kubernetes: pods, events, nodes and container logs."""
