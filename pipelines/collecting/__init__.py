"""`coldstart collect`: an HTTP service that takes job results and lands them in batches."""
