"""Continuous games and delayed online convex optimization."""
