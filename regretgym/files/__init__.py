"""Readers for payoff files and data tables."""

from regretgym.files.payoffs import read_payoffs
from regretgym.files.table import Table, read_table

__all__ = ["Table", "read_payoffs", "read_table"]
