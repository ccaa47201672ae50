"""What an endpoint would cost, and how long callers would wait, under other scaling policies."""
