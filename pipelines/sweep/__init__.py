"""Load sweeps: streamed OpenAI-style requests at a series of rates, measured at the client."""
