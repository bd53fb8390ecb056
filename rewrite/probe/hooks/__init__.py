"""Watches the frameworks."""
