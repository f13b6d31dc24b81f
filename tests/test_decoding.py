import pytest

from nonebot_plugin_evidence.errors import InputError
from nonebot_plugin_evidence.system import decoding
from nonebot_plugin_evidence.system.decoding import decode_names, open_text

MISREAD = {"utf-8": ["是jar"], "gb18030": ["是jar", "哦！", "千八", "行", "周报.pdf"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
@pytest.mark.parametrize(
    "text", ["是jar", "哦！", "千八", "行", "周报.pdf", "好😀", "plain", "下周三的会改到下午，请大家准时出席。"]
)
def test_a_short_file(request, tmp_path, text, encoding):
    if text in MISREAD.get(encoding, ()):
        request.applymarker(
            pytest.mark.xfail(reason="A word or two fit several encodings, and the library may pick another")
        )
    path = tmp_path / "file"
    path.write_bytes(f'{{"content": "{text}"}}\n'.encode(encoding))
    with open_text(path) as file:
        assert file.read() == f'{{"content": "{text}"}}\n'


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
@pytest.mark.parametrize("names", [[], ["plain"], ["周报.pdf"], ["是jar", "会议记录"], ["千八", "数吗", "两\n行"]])
def test_the_names_in_an_archive(names, encoding):
    assert decode_names([name.encode(encoding) for name in names]) == names


def test_bytes_in_no_known_encoding_are_refused():
    with pytest.raises(InputError, match="damaged"):
        decode_names([b"\x81 \xff"])


def test_big5_is_not_taken_for_gbk(tmp_path):
    text, path = "下週三的會議改到下午，請大家準時出席。", tmp_path / "file"
    path.write_bytes(text.encode("big5"))
    with open_text(path) as file:
        assert file.read() == text


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16-le", "utf-16-be"])
def test_a_long_file_is_judged_by_a_sample_that_splits_no_character(tmp_path, monkeypatch, encoding):
    text, path = "明天我去续证书\n" * 50, tmp_path / "file"
    path.write_bytes((("\ufeff" if "16" in encoding else "") + text).encode(encoding))
    for size in range(200, 206):
        monkeypatch.setattr(decoding, "_SAMPLE_BYTES", size)
        with open_text(path) as file:
            assert file.read() == text
