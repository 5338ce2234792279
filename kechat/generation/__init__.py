"""Decoding replies and guesses."""
