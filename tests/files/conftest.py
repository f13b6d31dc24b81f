import pytest

from ..gateways import FileHost


@pytest.fixture(scope="package")
def host():
    with FileHost() as started:
        yield started
