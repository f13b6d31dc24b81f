"""The main paths in headless Chromium, on `evidence demo --console`."""

import os
import re
import shutil

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from .support import HOME, served

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest.fixture(scope="module")
def chromium():
    if found := shutil.which("chromium"):
        return found
    stop = pytest.fail if os.environ.get("EVIDENCE_TEST_BROWSER") == "required" else pytest.skip
    return stop("The console's browser tests need `chromium` on PATH (Debian: apt install chromium).")


@pytest.fixture(scope="module")
def link(chromium, tmp_path_factory):
    """The tests share the demo's data, and only the last changes its facts."""
    with served(tmp_path_factory.mktemp("demo"), "demo", "--console") as printed:
        yield printed


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser(chromium):
    async with async_playwright() as playwright:
        # Back then shows the page as it was left, as it does for people.
        with_cache = ["--disable-back-forward-cache"]
        launched = await playwright.chromium.launch(executable_path=chromium, ignore_default_args=with_cache)
        yield launched
        await launched.close()


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser, link):
    """Logged in through the link, and on the group's page. Anything that the browser blocks fails the test."""
    opened, errors = await browser.new_page(viewport=DESKTOP), []
    opened.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
    opened.on("pageerror", lambda error: errors.append(error))
    await opened.goto(link, wait_until="commit")
    await opened.wait_for_url("**/evidence/")
    await click(opened, "群 700000001")
    yield opened
    await opened.close()
    assert errors == []


async def click(page, *names):
    for name in names:
        await page.locator("a, button, summary").filter(has_text=name, visible=True).first.click()
        await page.wait_for_load_state()


async def back(page, pages=1):
    """Playwright's own waits for a load, which a cached page does not make."""
    await page.evaluate(f"history.go(-{pages})")


async def test_a_form_that_back_restores_is_carried_out_and_no_token_is_left(page):
    assert await page.evaluate("document.cookie") == ""
    session = await page.context.new_cdp_session(page)
    assert not any("token" in entry["url"] for entry in (await session.send("Page.getNavigationHistory"))["entries"])
    await click(page, "设置")
    focus, notice = page.locator("#focus"), page.get_by_role("status")
    for value in ("考研", "留学"):
        await focus.fill(value)
        await page.locator("#daily_tokens").fill("5万")
        await click(page, "保存")
    await back(page, 2)
    await expect(notice).to_have_count(0)
    await expect(focus).to_have_value("考研")
    await click(page, "保存")
    await expect(page.locator("main")).to_contain_text(re.compile("已保存「关注」.*优先整理：考研", re.DOTALL))
    await expect(page.locator("#daily_tokens")).to_have_value("50000")


async def test_two_clicks_lead_from_a_fact_to_its_message_and_pages_fit_a_phone(page):
    await click(page, "画像", "山雀", "花生过敏", "证据包第")
    row = page.locator(".rows li:target")
    await expect(row).to_contain_text("花生过敏")
    await expect(row).to_be_in_viewport()
    packet, diff = [await page.locator(part).bounding_box() for part in ("#packet", "#diff")]
    assert packet["y"] == diff["y"]
    await row.click()
    await expect(page.locator("#here")).to_contain_text("我对花生过敏")
    await expect(page.locator(".chat")).to_contain_text("那换一家")

    await page.set_viewport_size(PHONE)
    for name in (
        "整理",
        "今天",
        "撤销",
        "撤销",
        "#1",
        "原消息",
        "画像",
        "本群",
        "待办",
        "文件",
        "搜索",
        "概况",
        "清除整个群",
        "群聊证据记忆",
    ):
        await page.locator("nav.tabs a, main a, summary, a.brand").filter(has_text=name, visible=True).first.click()
        await page.wait_for_load_state()
        assert await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], page.url


async def test_an_operator_searches_corrects_erases_undoes_and_leaves(page):
    notice = page.get_by_role("status")
    await click(page, "搜索")
    await page.get_by_role("searchbox").fill("咖啡")
    await page.keyboard.press("Enter")
    await page.locator(".list a[href*='/facts/']").first.click()
    await page.get_by_role("textbox").fill("<i>只喝茶</i>")
    await click(page, "保存更正")
    await expect(page.locator("h1")).to_have_text("<i>只喝茶</i>")

    await click(page, "清除栗子")
    await page.get_by_role("textbox").fill(await page.locator("label code").inner_text())
    await click(page, "永久清除")
    await expect(notice).to_contain_text("已清除", timeout=30_000)
    await expect(page.locator("main")).not_to_contain_text(re.compile("栗子|只喝茶"))

    await click(page, "整理", "今天", "撤销这次整理", "确认撤销")
    await expect(notice).to_contain_text("已撤销", timeout=30_000)

    await click(page, "退出")
    await page.goto(page.url.partition("/evidence")[0] + HOME)
    await expect(page.get_by_label("控制台口令")).to_be_visible()
