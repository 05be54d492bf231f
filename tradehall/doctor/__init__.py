"""`tradehall doctor`. It only reads, and contacts only the servers that the settings name."""
