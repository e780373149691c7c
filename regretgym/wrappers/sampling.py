"""Feedback from one sampled term of a loss."""

__all__: list[str] = []
