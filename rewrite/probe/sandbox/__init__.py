"""Keeps a build from changing anything."""
