"""Deposits: invoiced ahead of an order's goods, and owed to the customer until later invoices deduct them.

The lines of invoices are the only record. Each line that takes, deducts or credits a deposit names the deposit's own
line and its order. Whatever changes an order's deposits locks that order first.
"""
