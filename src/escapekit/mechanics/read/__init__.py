"""Bends from users' tables and tracks."""
