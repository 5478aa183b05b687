"""Users' files as validated data."""
