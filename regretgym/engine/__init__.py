"""The round, and everything that sets it up, feeds it and keeps its score."""
