"""Source transformations that know nothing of analysis or verification.

Each is given a place and what to do, and adds range edits to an `Editor`. Nothing is printed
from a tree, so every character outside an edit stays as it was.
"""
