"""The density of a turn under the built-in strategies, in compiled code."""
