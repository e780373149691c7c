"""Groundwork for every part: input checks, settings, random streams and messages."""
