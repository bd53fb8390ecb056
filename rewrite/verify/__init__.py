"""Builds the graph before and after a repair, in the user's interpreter, and compares."""
