"""A cell for each use, wrappers included."""
