"""What keeps a whole installation in order: its secret keys, and the removal of what has expired."""
