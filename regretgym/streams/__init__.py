"""Where an online task's data comes from, round by round."""

from regretgym.streams.base import Stream
from regretgym.streams.generated import Stationary
from regretgym.streams.rows import Rows

__all__ = ["Rows", "Stationary", "Stream"]
