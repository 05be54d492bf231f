"""The report builder: `queryData` for people."""

from web.pages.report_builder.builder import PAGES, router

__all__ = ["PAGES", "router"]
