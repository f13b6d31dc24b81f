"""The samples are model-labelled. A row's `hide` reaches no model, its `keep` does, and its `restore` is no credential."""

import json
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from nonebot_plugin_evidence.language.dates.writing import ANNOTATION
from nonebot_plugin_evidence.language.secrets.finder import find_secrets, hide_secrets
from nonebot_plugin_evidence.language.secrets.kinds import Kind

from ..loopback import LOAD_PLUGIN, running_bot
from ..room import entered
from ..support import ANN, BOB
from .test_masking import masker_for

SAMPLES = Path(__file__).parents[1] / "samples"


def rows(key, files="masking*.jsonl"):
    lines = (line for path in sorted(SAMPLES.glob(files)) for line in path.read_text("utf-8").splitlines())
    return [row for row in map(json.loads, lines) if key in row]


def each(key):
    return pytest.mark.parametrize("row", rows(key), ids=lambda row: row["text"])


def found(text):
    return [(text[start:end], kind) for start, end, kind in find_secrets(text)]


@each("hide")
def test_hidden(row):
    assert row["hide"] not in masker_for(*row.get("cards", ())).mask(row["text"])


@each("keep")
def test_kept(row):
    assert row["keep"] in masker_for(*row.get("cards", ())).mask(row["text"])


@each("restore")
def test_what_people_may_see_is_no_credential(row):
    start = row["text"].index(row["restore"])
    end = start + len(row["restore"])
    assert not any(s.is_credential and s.start < end and start < s.end for s in find_secrets(row["text"]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\u200b電話  １３８\u200b1234\n5678。", [("１３８\u200b1234\n5678", Kind.PHONE)]),
        ("密碼：\r\n  Ａbc12345 别外传", [("Ａbc12345", Kind.PASSWORD)]),
        ("密码是13812345678", [("13812345678", Kind.PASSWORD)]),
        ("会议号 846 239 155 密码 1234", [("846 239 155", Kind.NUMBER), ("1234", Kind.PASSWORD)]),
        ("110101 19900307 1234", [("110101 19900307 1234", Kind.IDENTITY)]),
        ("4111111111111111", [("4111111111111111", Kind.BANK_CARD)]),
        ("4111111111111112", [("4111111111111112", Kind.NUMBER)]),
        ("https://a.com/s?q=中文&p=3 看看", [("?q=中文&p=3", Kind.LINK_PART)]),
        ("https://a.com/s?q=1&token=abc", [("?q=1&token=", Kind.LINK_PART), ("abc", Kind.KEY)]),
        ("pan.baidu.com/s/1a?pwd=x7k2", [("pan.baidu.com/s/1a?pwd=", Kind.DOWNLOAD), ("x7k2", Kind.KEY)]),
        ("redis://:hunter@db/0", [(":hunter", Kind.PASSWORD)]),
    ],
)
def test_spans_and_kinds(text, expected):
    assert found(text) == expected


def test_hiding_twice_changes_nothing():
    for row in rows("text"):
        once = hide_secrets(row["text"])
        assert hide_secrets(once) == once


@seed(10)
@given(st.lists(st.sampled_from([row["text"] for row in rows("text")]) | st.text(st.characters(), max_size=4)))
def test_spans_are_sorted_and_apart(pieces):
    text = "".join(pieces)
    secrets = find_secrets(text)
    assert all(0 <= start < end <= len(text) for start, end, _ in secrets)
    assert all(first.end <= second.start for first, second in pairwise(secrets))


@seed(10)
@given(
    st.sampled_from(["密码", "密碼", "WiFi 口令", "PassWord", "ｐｗｄ", "验\u200b证码"]),
    st.sampled_from(
        ["{0} {1}", "{0}：{1}", "{0}  是\n{1}", "{0} = {1}", "{0}我改成{1}了", "{1} 这是{0}", "{0}「{1}」"]
    ),
    st.from_regex(r"[A-Za-z]{3,6}[@#_]?[0-9]{4,6}", fullmatch=True),
    st.booleans(),
)
def test_an_announced_password_is_found_whole(word, sentence, value, is_wide):
    value = "".join(chr(ord(character) + 0xFEE0) for character in value) if is_wide else value
    assert found(sentence.format(word, value)) == [(value, Kind.PASSWORD)]


async def test_the_samples_through_a_real_bot(tmp_path, endpoint, group_number):
    variables = {"EVIDENCE_LLM_BASE_URL": endpoint.url, "EVIDENCE_LLM_MODEL": "mock", "EVIDENCE_ASK_COOLDOWN": "0"}
    variables |= {"EVIDENCE_DAILY_TOKENS": "10000000", "EVIDENCE_GROUP_DAILY_TOKENS": "10000000"}
    endpoint.otherwise = {"text": "", "refs": []}
    with running_bot(tmp_path, variables, LOAD_PLUGIN) as bot:
        async with entered(bot, group_number) as room:
            for number, row in enumerate(rows("cards", "masking.jsonl")):
                await room.say(str(820_000_000 + number), "大家好", name=row["cards"][0])
            samples = rows("hide", "masking.jsonl") + rows("keep", "masking.jsonl")
            for number, row in enumerate(samples):
                await room.say(BOB, f"{row['text']}。备忘{chr(0x5100 + number)}")
            for number, row in enumerate(samples):
                tag = f"备忘{chr(0x5100 + number)}"
                if not endpoint.calls or f"。{tag}" not in endpoint.calls[-1].user:  # A request shows several.
                    await room.ask(ANN, f"/ask {tag}")
                [line] = [
                    line for line in ANNOTATION.sub("", endpoint.calls[-1].user).splitlines() if f"。{tag}" in line
                ]
                assert row["hide"] not in line if "hide" in row else row["keep"] in line, line
