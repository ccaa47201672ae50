"""Health checks of the settings, the lake and the Runpod account. They spend and change nothing."""
