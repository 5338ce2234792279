"""Giving a text any number of tags."""
