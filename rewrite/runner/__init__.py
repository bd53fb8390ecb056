"""Finds interpreters, and runs the user's program in them under the probe."""
