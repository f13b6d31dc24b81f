import pytest

from nonebot_plugin_evidence.search import index

from ..ask.support import chatter


@pytest.fixture(params=[index.UNPOSTED, 0], ids=["without postings", "with postings"])
def settle(request, chat, monkeypatch):
    """Ranking must not depend on whether the messages have got their postings yet."""
    monkeypatch.setattr(index, "UNPOSTED", request.param)
    return lambda: chatter(chat, 1 if request.param else 30, user="830000099")
