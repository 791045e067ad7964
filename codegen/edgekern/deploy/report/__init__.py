"""One self-contained HTML page about a compiled model."""

from edgekern.deploy.report.page import report_page

__all__ = ["report_page"]
