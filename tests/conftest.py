import pytest

from tests.building import Builders


@pytest.fixture(scope="session")
def builders():
    shared = Builders()
    yield shared
    shared.close()
