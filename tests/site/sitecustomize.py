"""Run first by every Python process of the tests."""

import atexit
import gc
import os

# Searching the loaded libraries for cycles is up to half of a short process's time.
gc.set_threshold(200_000)
atexit.register(gc.freeze)

# Each run of Dagster's is a new interpreter, so a test can give a key to those that start later.
if os.path.exists(key_file := os.environ.get("TEST_KEY_FILE", "")):  # noqa: PTH110
    with open(key_file) as key:  # noqa: PTH123
        os.environ["RUNPOD_API_KEY"] = key.read()
