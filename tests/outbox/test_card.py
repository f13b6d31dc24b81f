import base64
import io
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFont

from nonebot_plugin_evidence.outbox import card
from nonebot_plugin_evidence.outbox.card import WIDTH, draw_card, wrap
from nonebot_plugin_evidence.outbox.contents import Item

from ..loopback import running_bot
from ..room import NEVER, entered
from ..support import ANN, BOB, OWNER
from .sample import CARD


@pytest.fixture(scope="module")
def typeface():
    return card.find_typeface(None) or pytest.skip("no Chinese font is installed")


def test_a_font_that_is_missing_damaged_or_latin_is_not_used(tmp_path, monkeypatch):
    (tmp_path / "damaged.ttf").write_bytes(b"not a font")
    (tmp_path / "latin.ttf").write_bytes(ImageFont.load_default(12).font_bytes)
    for name in ("missing.ttf", "damaged.ttf", "latin.ttf", ""):
        assert card.find_typeface(tmp_path / name) is None
    monkeypatch.setattr(card, "SYSTEM_FONTS", ((str(tmp_path / "latin.ttf"), 0),))
    assert card.find_typeface(None) is None


def test_characters_that_the_font_lacks_are_left_out(typeface):
    assert typeface.drawable("白🦢鹭\ufe0f\u202e\x00\n说 \U0010fffd ok") == "白鹭 说 ok"
    plain, adorned = (replace(CARD, changes=[Item(1, "新增", f"养猫{sign}", f"{sign}白鹭")]) for sign in ("", "🦢"))
    assert draw_card(plain, typeface) == draw_card(adorned, typeface)


@given(st.text("记忆，。（）W il🦢\n", max_size=150))
def test_wrapped_lines_fit_and_lose_nothing(typeface, text):
    lines = wrap(typeface, text, 34, 780, 99)
    assert all(typeface.at(34).getlength(line) <= 790 for line in lines)
    assert "".join(lines).replace(" ", "") == typeface.drawable(text).replace(" ", "")


def test_a_card_has_a_bounded_size_whatever_it_holds(typeface):
    items = [Item(number, "新增", "很长的内容" * 40, "名" * 40) for number in range(500)]
    png = draw_card(replace(CARD, scanned=10**7, changes=items, decisions=items, todos=items), typeface)
    width, height = Image.open(io.BytesIO(png)).size
    assert width == WIDTH and height < 5000 and len(png) < 2**20
    assert draw_card(replace(CARD, scanned=0, kept=0, changes=[], decisions=[], todos=[]), typeface)


@pytest.mark.usefixtures("typeface")
async def test_a_group_gets_text_until_an_admin_asks_for_cards(tmp_path, group_number):
    with running_bot(tmp_path, {"EVIDENCE_DREAM_CRON": NEVER}) as bot:
        async with entered(bot, group_number) as room:
            await room.say(ANN, "我不吃香菜，以后点外卖别放")
            assert "更新了 1 条" in await room.dream()
            assert "图片" in await room.ask(OWNER, "/dream card on")
            await room.ask(OWNER, "/dream 24")
            (segment,) = (await room.peer.sent.get())["message"]
            png = base64.b64decode(segment["data"]["file"].removeprefix("base64://"))
            assert segment["type"] == "image" and Image.open(io.BytesIO(png)).width == WIDTH

            def without_images(params):
                if params["message"][0]["type"] == "image":
                    raise LookupError("rich media transfer failed")
                room.peer.sent.put_nowait(params)

            room.peer.handlers["send_msg"] = without_images
            await room.say(BOB, "我在杭州做后端开发")
            assert "更新了 1 条" in await room.dream()
            del room.peer.handlers["send_msg"]
            assert "文字" in await room.ask(OWNER, "/做梦 卡片 关")
            assert "【记忆整理】" in await room.dream("/dream 24")


async def test_without_a_font_the_admin_is_told_and_gets_text(tmp_path, group_number):
    variables = {"EVIDENCE_DREAM_CRON": NEVER, "EVIDENCE_CARD_FONT": str(tmp_path / "missing.ttf")}
    with running_bot(tmp_path, variables) as bot:
        async with entered(bot, group_number) as room:
            assert "EVIDENCE_CARD_FONT" in await room.ask(OWNER, "/dream card on")
            await room.say(ANN, "我不吃香菜，以后点外卖别放")
            assert "更新了 1 条" in await room.dream()
