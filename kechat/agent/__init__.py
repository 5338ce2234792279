"""Bots: from a turn of text to a reply."""
