"""Records and the readers of users' files."""
