"""The account over time, from polls: endpoints, workers, releases, metrics, bills and prices."""
