"""The bot file, its routes, and one turn from text to reply."""
