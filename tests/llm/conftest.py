from urllib.parse import urlsplit

import pytest

from nonebot_plugin_evidence.llm import dialects

from ..endpoint import MockEndpoint


@pytest.fixture
def posing_as(monkeypatch):
    """Make the client take the loopback mock for a provider. No request goes anywhere else."""
    return lambda url: monkeypatch.setattr(dialects, "urlsplit", lambda _url: urlsplit(url))


@pytest.fixture
def bystander():
    """A second server, which tells whether anything was sent its way."""
    server = MockEndpoint()
    yield server
    server.close()
