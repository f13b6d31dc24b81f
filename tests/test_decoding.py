import pytest

from nonebot_plugin_evidence import decoding
from nonebot_plugin_evidence.decoding import decode, open_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
@pytest.mark.parametrize("text", ["是jar", "哦！", "千八", "数吗", "行", "哈哈哈哈哈哈", "周报.pdf", "好😀", "plain"])
def test_a_few_words_are_enough(tmp_path, text, encoding):
    path = tmp_path / "file"
    path.write_bytes(f'{{"content": "{text}"}}\n'.encode(encoding))
    with open_text(path) as file:
        assert file.read() == f'{{"content": "{text}"}}\n'
    assert decode(text.encode(encoding)) == text


def test_big5_is_not_taken_for_gbk():
    text = "下週三的會議改到下午，請大家準時出席。"
    assert decode(text.encode("big5")) == text


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16-le", "utf-16-be"])
def test_a_long_file_is_judged_by_a_sample_that_splits_no_character(tmp_path, monkeypatch, encoding):
    text, path = "明天我去续证书\n" * 50, tmp_path / "file"
    path.write_bytes((("\ufeff" if "16" in encoding else "") + text).encode(encoding))
    for size in range(200, 206):
        monkeypatch.setattr(decoding, "_SAMPLE_BYTES", size)
        with open_text(path) as file:
            assert file.read() == text
