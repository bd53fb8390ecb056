"""The reusefix engine and its front ends. The Python interface is `rewrite.api`."""

__version__ = "0.1.0"
