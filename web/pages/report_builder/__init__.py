"""The report builder: `queryData` for people."""

from services.identity.permissions import Permission
from web.pages.report_builder.builder import PAGES, find_reports, router
from web.pages.shared import Finder

FINDERS = [Finder("Saved reports", "chart-line", Permission.WORKSPACE_READ, find_reports, order=80)]
__all__ = ["FINDERS", "PAGES", "router"]
