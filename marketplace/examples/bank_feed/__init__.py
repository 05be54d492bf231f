"""Fetches bank statement lines from a SimpleFIN server."""
