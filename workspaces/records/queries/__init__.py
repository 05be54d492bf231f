"""Any question of the data, as a structured query over the declared datasets. No SQL comes from a caller."""
