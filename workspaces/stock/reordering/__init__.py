"""Suggesting what to buy, and making the purchase orders for it."""
