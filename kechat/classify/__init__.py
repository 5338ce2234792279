"""Classifiers from label names, descriptions, a few examples or unlabelled texts."""
