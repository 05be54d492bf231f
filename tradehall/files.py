"""Writing a file that holds secrets."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from tradehall.problems import SetupProblem


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """Written whole or not at all, and readable by this user alone."""
    if path.exists() and not path.is_file():
        raise SetupProblem(f"{path} is not an ordinary file, so it cannot be replaced. Name another.")
    partial = None
    try:
        # A new name each time: a file left there might be readable by others, or another command's work under way.
        descriptor, partial = tempfile.mkstemp(".part", f"{path.name}.", path.parent)
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(partial, path)
        _sync_folder(path.parent)
    except OSError as error:
        raise SetupProblem(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        if partial:
            Path(partial).unlink(missing_ok=True)


def write_private(path: Path, text: str) -> None:
    with private_file(path) as file:
        file.write(text.encode())


def _sync_folder(folder: Path) -> None:
    """Until then a crash could bring back the file that was replaced, and with it an earlier key."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
