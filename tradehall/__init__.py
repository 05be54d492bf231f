"""The composition root: commands, wiring and the embedded servers."""

DEFAULT_PORT = 8000
