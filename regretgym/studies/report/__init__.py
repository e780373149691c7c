"""The report: one HTML page, with its tables as CSV and LaTeX and its figures as PDF and SVG."""

from regretgym.studies.report.page import write_report

__all__ = ["write_report"]
