"""A report of many evacuations of one building, as one HTML file. See docs/reports.md."""

from swarmcore_crowd.report.write import write_report

__all__ = ["write_report"]
