import pytest

from harness import report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter):
    yield  # so that ours is the last thing printed
    for line in ["", *report(), ""]:
        terminalreporter.write_line(line)
