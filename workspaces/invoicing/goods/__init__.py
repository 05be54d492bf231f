"""Matching suppliers' bills with the goods that they are for.

Receiving credits the account for goods not billed, and the bill debits it, so their value is booked once whichever
comes first. Each side is a lot. As lots meet, any difference in price leaves that account for stock differences.
"""
