"""The simulated account over HTTP."""
