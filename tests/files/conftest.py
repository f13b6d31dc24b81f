import pytest

from nonebot_plugin_evidence.files import parsers
from nonebot_plugin_evidence.files.passages import cut

from ..gateways import FileHost


@pytest.fixture(scope="package")
def host():
    with FileHost() as started:
        yield started


@pytest.fixture
def passages(tmp_path):
    def passages_(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        parsed = parsers.parse(tmp_path / name, parser := parsers.parser_for(name), 600)
        return list(cut(parsed.text, parsed.places, parser))

    return passages_
