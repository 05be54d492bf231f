"""Invoices and bills that repeat: setting them up, and making each on its day."""
