import signal

import pytest

from tests.building import Builders

# A background job ignores Ctrl-C, and would pass that on to the commands under test.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def builders():
    shared = Builders()
    yield shared
    shared.close()


@pytest.fixture
def warm(builders, monkeypatch):
    """Builds in this process share their interpreters, which saves most of their time."""
    monkeypatch.setattr("rewrite.engine.builds.Builder", builders.lend)
