"""The workspaces that the sweep and the soak run on, written with SQL."""
