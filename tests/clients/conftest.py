"""The table of what each client sent to its model."""

import pytest

_ROWS = pytest.StashKey[list]()


@pytest.fixture
def report(request):
    return lambda *row: request.config.stash.setdefault(_ROWS, []).append(row)


def pytest_terminal_summary(terminalreporter, config):
    if rows := config.stash.get(_ROWS, None):
        terminalreporter.section("Bytes sent to the model")
        headings = ("Client", "Access", "List", "Request before the call", "Added by Tradehall", "Requests", "In all")
        for row in (headings, ["---"] * len(headings), *rows):
            cells = (f"{cell:,}" if isinstance(cell, int) else cell for cell in row)
            terminalreporter.write_line(f"| {' | '.join(cells)} |")
