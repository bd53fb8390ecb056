"""Carries saved weights across a repair."""
