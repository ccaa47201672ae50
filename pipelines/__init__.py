"""The shell: lake I/O, the build, Dagster, campaigns, the emulator and the command line."""
