"""Recipes, objectives, batching, the training loop and its checkpoints."""
