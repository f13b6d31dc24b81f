"""Pages that must lead to the right place, and say only what happened."""

import re

import pytest

from nonebot_plugin_evidence.search import topic_index
from nonebot_plugin_evidence.service import edits

from ..support import ANN, BOB, GROUP, add_fact, evidence
from .support import HOME, PATH, links_of, name_group, upload

RULE = "差旅报销须在返回后十五个工作日内提交发票。"


def test_a_result_opens_a_long_file_at_its_passage(chat, operator):
    record = upload(chat, ANN, "守则.txt", "进入实验室须登记。\n" * 1200 + f"{RULE}\n" + "离开时关灯。\n" * 900 + "完")
    (link,) = (link for link in links_of(operator.get(f"{HOME}/search?q=差旅报销")) if "/files/" in link)
    assert f'<mark id="here">{RULE}</mark>' in operator.get(link).text
    assert "第 1 / 4 页" in operator.read(f"{HOME}/files/{record.id}")
    assert "离开时关灯。 完" in operator.read(f"{HOME}/files/{record.id}?page=4")


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("须知.txt", "访客请从东门进入并出示预约码\n停车位在地下二层\n食堂十一点开饭\n", "停车位在地下二层"),
        ("须知.md", "# 须知\n" + "进门登记。\n" * 50 + "东门有保安。停车位不多。\n", "东门有保安。停车位不多。"),
        ("分配.csv", "姓名,事项\n王芳,门禁\n李强,门禁\n王芳,停车位\n", "王芳,停车位"),
        ("入职.txt", "欢迎各位新同事加入我们的大家庭\n工牌在前台领\n停车位问行政。\n", "停车位问行政。"),
    ],
)
def test_a_file_result_marks_the_line_that_matched(chat, operator, name, text, line):
    upload(chat, ANN, name, text)
    (link,) = (link for link in links_of(operator.get(f"{HOME}/search?q=停车位")) if "/files/" in link)
    assert f'<mark id="here">{line}</mark>' in operator.get(link).text


def test_a_topic_leads_to_all_of_its_lines(chat, operator):
    said = [chat.say(ANN, text, time=chat.now + 3 * 3600) for text in ("周六去爬山吗", "改周日吧", "那就周日")]
    ids, span = tuple(record.id for record in said), {"first": said[0].time, "last": chat.now}
    topic = topic_index.Topic(title="爬山", text="定在周日", participants=(ANN,), records=ids, **span)
    shown = dict.fromkeys(ids, ANN)
    topic_index.save(chat.group, topic_index.Period(made_at=0, covered={*ids}, shown=shown, erasures=0, topics=[topic]))
    (link,) = (link for link in links_of(operator.get(f"{HOME}/topics")) if "/messages/" in link)
    assert re.search("周六去爬山吗.*改周日吧.*那就周日", operator.read(link))
    chat.recall(said[0])
    assert "爬山" not in operator.read(link) and "那就周日" in operator.read(link)


def test_a_group_is_shown_and_found_by_its_name(chat, operator, tmp_path):
    chat.say(ANN, "早")
    name_group(chat, name := "<b>纸鸢 Dev")
    for page in (f"{PATH}/?q=dev", HOME):
        assert re.search(f"{name}.（群 {GROUP}）", operator.read(page))
    assert "没有这个群" in operator.read(f"{PATH}/?q=风筝")
    assert name in evidence(tmp_path, "groups").stdout


async def test_a_run_that_had_nothing_to_read_says_so(chat, said, operator):
    assert "那次没有新消息" not in operator.read(HOME)
    chat.now += 3600
    await chat.dream()
    assert "那次没有新消息" in operator.read(HOME)


def test_a_long_link_is_stored_whole(chat, said, operator):
    link = "https://example.org/".ljust(375, "a")
    operator.press(f"{HOME}/profiles/{BOB}", BOB, kind="背景", text=link)
    assert chat.texts()[-1] == link


def test_a_new_date_replaces_the_words_of_the_old(chat, said, operator):
    number = add_fact(chat.group, edits.AS_OPERATOR, BOB, "待办 明天下午3点交表", chat.now).number
    operator.press(f"{HOME}/facts/{number}", "/due", day="2027-01-15", time="10:00")
    assert chat.texts()[-1] == "2027-01-15 10:00 交表"
