import re

import pytest

from nonebot_plugin_evidence.dream.folders import PACKET
from nonebot_plugin_evidence.fronts.console.app import PATH
from nonebot_plugin_evidence.fronts.console.context import PAGE_SIZE
from nonebot_plugin_evidence.journal.gaps import Gap, add_gap
from nonebot_plugin_evidence.journal.marks import EVERYONE, Mark
from nonebot_plugin_evidence.language.markup import mention
from nonebot_plugin_evidence.memory.overview import activity
from nonebot_plugin_evidence.service import edits

from ..endpoint import Raw
from ..support import ANN, BOB, BOT, CAT, GROUP, Chat, add_fact, files_holding
from .support import ALLERGY, HOME, PREFERENCE, Operator, links_of, talk_and_dream, upload, words_of

MARKUP = '"><b onclick=x>{{7*7}}'


def logged_in(chat):
    operator = Operator(chat)
    operator.log_in()
    return operator


def run_page(chat, index=-1):
    return f"{HOME}/runs/{chat.runs()[index].name}"


def test_empty_pages_say_what_to_do(chat, operator):
    assert "也可以导入" in operator.read(f"{PATH}/")
    chat.say(ANN, "早")
    hints = {"": "/dream", "/runs": "/dream", "/todos": "续证书", "/files": "PDF", "/search?q=火星": "换个说法"}
    for path, hint in hints.items():
        assert hint in operator.read(HOME + path)


def test_every_link_leads_to_a_page(chat, said, operator):
    upload(chat, BOB, "周报.txt", "网关迁移")
    pages = operator.crawl(f"{HOME}/search?q=花生")
    assert len(pages) > 25
    assert [address for address, page in pages.items() if page.status_code != 200] == []


def test_a_fact_leads_to_its_row_and_the_row_to_its_message(chat, said, operator):
    row = next(link for link in links_of(operator.get(f"{HOME}/facts/1")) if "#row-" in link)
    found = re.search(rf'(?s)<li id="{row.partition("#")[2]}".*?href="(.*?)"(.*?)</li>', operator.get(row).text)
    assert ALLERGY in found[2]
    assert found[1] == f"{HOME}/messages/{said[0].id}#here"
    assert re.search(f"中午吃啥.*{ALLERGY}.*续证书.*记忆 #1", operator.read(found[1]))


async def test_a_run_shows_its_diff_its_refusals_and_its_cost(model_chat, endpoint):
    model_chat.say(BOB, ALLERGY)
    endpoint.then(lambda call: [call.change(ALLERGY), call.change(ALLERGY, "欠了五百块", quote="没说过的一句话")])
    (refusal,) = (await model_chat.dream()).packets[0].details.refusals
    page = logged_in(model_chat).get(run_page(model_chat))
    assert re.search(f'class="added".*{ALLERGY}', page.text)
    assert refusal.reason in words_of(page)
    assert "想记成：欠了五百块" in words_of(page)
    assert "4,200" in words_of(page)


async def test_charts_count_each_day_and_group_apart(model_chat):
    other = Chat(model_chat.workspace, "700000002")
    for chat, texts in ((other, [ALLERGY]), (model_chat, [ALLERGY, "早"])):
        for text in texts:
            chat.say(BOB, text)
        await chat.dream()
    model_chat.say(ANN, PREFERENCE, time=model_chat.now + 2 * 86_400)
    await model_chat.dream()
    today = model_chat.workspace.today(model_chat.now)
    with model_chat.workspace.database.reading() as connection:
        everyone, one = activity(connection, today, 3), activity(connection, today, 3, GROUP)
    assert [(day.scanned, day.tokens) for day in everyone] == [(3, 4200), (0, 0), (1, 2100)]
    assert [(day.scanned, day.tokens) for day in one] == [(2, 2100), (0, 0), (1, 2100)]


async def test_groups_in_trouble_come_first(model_chat, endpoint):
    gapped, failing, stopped = (Chat(model_chat.workspace, f"70000000{digit}") for digit in "234")
    for chat in (model_chat, gapped, failing, stopped):
        chat.say(BOB, ALLERGY)
    endpoint.otherwise = Raw(401, {"error": {"message": "bad key"}})
    error = (await failing.dream()).error
    add_gap(gapped.group.journal, Gap(gapped.now - 3600, gapped.now, given_up=True))
    stopped.group.journal.set_recording(False, stopped.now)
    operator = logged_in(model_chat)
    assert re.search(
        "700000003 上次失败.*700000002.*1 段缺口.*700000001.*明天 03:00.*700000004 已停止记录.*不会整理",
        operator.read(f"{PATH}/"),
    )
    assert "2026-05-24 09:03 至 2026-05-24 10:03 的消息补不回来了" in operator.read(f"{PATH}/groups/700000002")
    assert error.chinese in operator.read(f"{PATH}/groups/700000003/runs/{failing.runs()[0].name}")


@pytest.mark.parametrize("name", ["state.json", "gaps.json"])
def test_one_damaged_group_does_not_take_the_overview_down(chat, said, operator, name):
    broken = Chat(chat.workspace, "700000002")
    broken.say(BOB, "早")
    (broken.group.folder / name).write_text("{", "utf-8")
    page = operator.read(f"{PATH}/")
    assert f"群 {GROUP} 正常" in page
    assert "群 700000002 读不了" in page


def test_a_broken_database_is_an_error_and_not_an_empty_page(open_workspace):
    chat = Chat(open_workspace())
    chat.say(BOB, "早")
    (chat.workspace.folder / "memory.db").write_text("not a database, " * 100, "utf-8")
    page = logged_in(chat).get(f"{HOME}/todos")
    assert page.status_code == 503
    assert "数据库" in words_of(page)


async def test_a_run_of_several_packets_shows_each_and_is_undone_whole(chat, operator):
    chat.say(BOB, ALLERGY)
    chat.group.record([chat.message(CAT, "收到", time=chat.now + 5) for _ in range(2000)])
    chat.say(ANN, PREFERENCE)
    await chat.dream()
    assert len(chat.facts()) == 2
    assert run_page(chat, -1) in links_of(operator.get(run_page(chat, 0)))
    assert "个证据包）写入的 2 条改动" in operator.read(run_page(chat, -1))
    operator.submit(f"{run_page(chat, -1)}/undo")
    assert chat.facts() == []


def test_a_run_outlives_its_packet(chat, said, operator):
    (chat.runs()[0] / PACKET).unlink()
    assert re.search(f"证据包已经过期.*{ALLERGY}", operator.read(run_page(chat)))


def test_long_lists_are_paged(chat, operator):
    for number in range(PAGE_SIZE + 1):
        Chat(chat.workspace, str(int(GROUP) + number)).say(ANN, "早")
        add_fact(chat.group, edits.AS_OPERATOR, "group", f"待办 第{number}件事", chat.now)
        upload(chat, BOB, f"{number}.txt", "内容")
    for path, item in ((f"{PATH}/", "/groups/"), (f"{HOME}/todos", "/facts/"), (f"{HOME}/files", "/files/")):
        first, second = ({link for link in links_of(operator.get(f"{path}?page={n}")) if item in link} for n in (1, 2))
        assert (len(first), len(second - first)) == (PAGE_SIZE, 1)
    assert "第 2 / 2 页" in operator.read(f"{HOME}/todos?page=99")


def test_search_leads_to_facts_and_messages(said, operator):
    page = operator.get(f"{HOME}/search", params={"q": "花生过敏"})
    assert {f"{HOME}/facts/1", f"{HOME}/messages/{said[0].id}#here"} <= set(links_of(page))
    assert "<mark>花生</mark>" in page.text


def test_search_lists_every_match_in_pages_as_it_was_said(chat, operator):
    chat.group.record([chat.message(ANN, "值班电话 13812345678") for _ in range(2 * PAGE_SIZE + 1)])
    for query in ("值班", "13812345678", "白鹭"):
        pages = [operator.get(f"{HOME}/search", params={"q": query, "page": number}) for number in (1, 2, 3)]
        assert len({link for page in pages for link in links_of(page) if "/messages/" in link}) == 2 * PAGE_SIZE + 1
        assert "共 49 条" in pages[0].text and "13812345678" in pages[2].text


@pytest.mark.parametrize(
    "path",
    [
        "x",
        "/facts/99",
        f"/facts/{10**30}",
        "/facts/x",
        "/runs/x",
        "/profiles/1",
        "/files/x/download",
        "/erase?member=",
        "/messages/x",
        "/messages/9999999999-ab",
        "/messages/0-ab",
        "/todos?page=0",
        "?days=9999",
        "/search?q=" + "a" * 501,
    ],
)
def test_a_bad_address_gets_a_page_that_says_so(said, operator, path):
    page = operator.get(HOME + path)
    assert page.status_code in (400, 404)
    assert "回到总览" in words_of(page)


async def test_chat_text_names_and_file_names_stay_text(chat, operator):
    chat.say(BOB, f"{ALLERGY}{MARKUP}", card=MARKUP)
    upload(chat, ANN, MARKUP + ".html", MARKUP)
    await chat.dream()
    operator.submit(f"{HOME}/profiles/group", kind="待办", text=MARKUP)
    pages = operator.crawl(*(f"{path}?q={MARKUP}" for path in (f"{HOME}/search", f"{HOME}/profiles", f"{PATH}/")))
    pages = {address: page for address, page in pages.items() if not address.endswith("/download")}
    assert [address for address, page in pages.items() if "<b onclick" in page.text] == []
    for address in (f"{HOME}/profiles", f"{HOME}/files", f"{HOME}/todos", run_page(chat)):
        assert MARKUP in words_of(pages[address])
    assert "\\<b" not in words_of(pages[run_page(chat)])


def test_a_download_is_an_attachment_whatever_it_holds(chat, operator):
    record = upload(chat, BOB, "页面\r\n.html", "<h1>你好</h1>")
    response = operator.get(f"{HOME}/files/{record.id}/download")
    assert response.content.decode() == "<h1>你好</h1>"
    assert response.headers["content-type"] == "application/octet-stream"
    assert response.headers["content-disposition"].startswith("attachment;")


@pytest.mark.parametrize("how", ["recall", BOB, EVERYONE])
async def test_withdrawn_words_show_nowhere_even_before_they_are_scrubbed(model_chat, endpoint, how):
    chat, operator = model_chat, logged_in(model_chat)
    chat.say(CAT, "中午吃啥")
    records = [chat.say(BOB, ALLERGY), upload(chat, BOB, "花生.txt", "花生清单")]
    chat.say(ANN, PREFERENCE)
    endpoint.then(
        lambda call: {
            "changes": [
                call.change(ALLERGY),
                call.change(PREFERENCE),
                call.change(PREFERENCE, "花生", quote="没说过花生"),
            ],
            "note": "有人提到花生",
        }
    )
    await chat.dream()
    chat.say(BOT, f"记下了：{ALLERGY}", kind="self")
    before = operator.crawl(f"{HOME}/search?q=过敏")
    assert sum("花生" in page.text for page in before.values()) > 8
    if how == "recall":
        for record in records:
            chat.recall(record)
    else:
        chat.group.journal.add_marks([Mark("erase", chat.now, user=how)])
    after = operator.crawl(*before)
    assert [address for address, page in after.items() if "花生" in words_of(page) or page.status_code >= 500] == []


def test_undo_takes_a_run_back_once(chat, said, operator):
    page = operator.submit(f"{run_page(chat)}/undo")
    assert chat.facts() == []
    assert "已撤销这次整理" in words_of(page)
    assert "确认撤销" not in words_of(page)
    assert "没有可以撤销" in words_of(operator.submit(f"{run_page(chat)}/undo"))


def test_a_fact_is_corrected_finished_and_removed_with_its_history_kept(chat, said, operator):
    page = operator.submit(f"{HOME}/facts/1/correct", text="对腰果过敏")
    assert re.search(f"更新 机器人的主人.*对腰果过敏.*新增.*{ALLERGY}", words_of(page))
    operator.submit(f"{HOME}/facts/2/finish")
    operator.submit(f"{HOME}/facts/3/remove")
    assert chat.texts() == ["对腰果过敏"]
    assert re.search("续证书.*已完成", operator.read(f"{HOME}/todos?ended=1"))


def test_a_refused_correction_keeps_what_was_typed(chat, said, operator):
    before, long = chat.texts(), "很长" * 240
    page = operator.submit(f"{HOME}/facts/1/correct", text=long)
    assert "太长了" in words_of(page)
    assert f"{long}</textarea>" in page.text
    assert chat.texts() == before


def test_a_correction_keeps_members_as_references(chat, said, operator):
    fact = add_fact(chat.group, edits.AS_OPERATOR, "group", f"{mention(ANN)} 负责发版", chat.now)
    assert "@白鹭 负责发版</textarea>" in operator.get(f"{HOME}/facts/{fact.number}").text
    operator.submit(f"{HOME}/facts/{fact.number}/correct", text="@白鹭 负责值班")
    assert chat.texts()[-1] == f"{mention(ANN)} 负责值班"


async def test_erasing_a_member_takes_their_number_typed_out(chat, operator):
    await talk_and_dream(chat)
    for wrong in ("", ANN, GROUP):
        assert "什么都没有清除" in words_of(operator.submit(f"{HOME}/erase?member={BOB}", confirm=wrong))
    assert "什么都没有清除" in words_of(operator.submit(f"{HOME}/erase", confirm=BOB))
    assert len(chat.facts()) == 3
    assert "山雀" not in words_of(operator.submit(f"{HOME}/erase?member={BOB}", confirm=BOB))
    assert len(chat.facts()) == 2
    assert files_holding(chat.workspace.folder, "花生") == []


def test_erasing_a_group_leaves_its_pages_working(chat, said, operator):
    operator.submit(f"{HOME}/erase", confirm=GROUP)
    assert chat.facts() == []
    assert {page.status_code for page in operator.crawl().values()} == {200}
