"""Keeps a program going when its data, its arguments or a package are absent."""
