"""What the `tradehall app` commands do on a developer's own machine."""
