"""How simulated data is recognised, so that it never lands among real data."""

# On every reply of the emulator.
SIMULATED_HEADER = "X-Coldstart-Simulated"
# On every webhook of the emulator: its clock, in Unix seconds.
SIMULATED_TIME_HEADER = "X-Coldstart-Simulated-Time"

# The emulator's API key. It is a plain word, and no secret.
SIMULATED_KEY = "emulated"

# In every log frame and job result of the emulator, so that a saved copy is still recognised.
SIMULATED_MARK = "coldstart-simulated"
