"""The methods. Each fits a chain of stages to the user's material."""
