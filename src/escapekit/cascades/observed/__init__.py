"""Cascades in real groups: who set off whom, and whether a fitted rule gives the same."""
