"""What particular customers pay for items."""
