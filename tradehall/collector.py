"""Loading the product makes objects that last for good, which the garbage collector would walk again and again."""

import atexit
import gc


def begin_loading() -> None:
    # Somewhat more than loading makes, since nearly none of that is garbage.
    gc.set_threshold(750_000)
    atexit.register(gc.freeze)


def end_loading() -> None:
    """For a process that goes on running, and so must not let garbage mount up."""
    gc.freeze()
    gc.set_threshold(2000)
