"""Runpod's API as a source: the client, the log stream, the poller and the watcher."""
