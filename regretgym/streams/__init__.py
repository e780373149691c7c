"""Where an online task's data comes from, round by round."""

from regretgym.streams.base import Stream
from regretgym.streams.generated import Drifting, Stationary, Switching
from regretgym.streams.rows import Rows, Table

__all__ = ["Drifting", "Rows", "Stationary", "Stream", "Switching", "Table"]
