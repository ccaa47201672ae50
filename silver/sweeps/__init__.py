"""The load sweeps that `coldstart sweep` measured."""
