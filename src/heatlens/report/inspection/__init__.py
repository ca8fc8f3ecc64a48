"""The report of one inspection."""

from heatlens.report.inspection.sheet import report_html

__all__ = ["report_html"]
