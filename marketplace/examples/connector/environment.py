import os
from pathlib import Path


def read_secret(name: str) -> str:
    """From that variable, or from the file that NAME_FILE names, which may be written after the app has started."""
    if (path := os.environ.get(f"{name}_FILE")) and Path(path).exists():
        return Path(path).read_text(encoding="utf-8").strip()
    return os.environ.get(name, "").strip()
