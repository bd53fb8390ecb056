"""Repair, build and repeat: one fault hides the next."""
