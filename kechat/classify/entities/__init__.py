"""Typing the names in a text."""
