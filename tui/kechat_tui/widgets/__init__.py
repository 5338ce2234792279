"""Widgets. They draw what they are given and post messages; none calls a model."""
