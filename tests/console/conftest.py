import pytest

from .support import Operator, talk_and_dream


@pytest.fixture
def stranger(chat):
    with Operator(chat) as client:
        yield client


@pytest.fixture
def operator(stranger):
    stranger.log_in(then="/import")
    return stranger


@pytest.fixture
async def said(chat):
    return await talk_and_dream(chat)
