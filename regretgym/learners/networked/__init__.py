"""Learners for networks of agents that play at the same time."""

__all__: list[str] = []
