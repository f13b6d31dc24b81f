import pytest

from nonebot_plugin_evidence.errors import InputError, SettingsError
from nonebot_plugin_evidence.fronts.console import access
from nonebot_plugin_evidence.fronts.console.access import Logins, TooManyGuessesError, check_token
from nonebot_plugin_evidence.fronts.console.app import MAX_FORM_BYTES, PATH

from ..support import BOB, GROUP
from .support import HOME, TOKEN, Operator, upload, words_of


def changes_on_offer(chat):
    run = chat.runs()[0].name
    paths = [f"runs/{run}/undo", "facts/1/correct", "facts/2/finish", "facts/1/remove", "profiles/group", "erase"]
    return [f"{HOME}/{path}" for path in paths]


@pytest.mark.parametrize(
    "token", ["", "xK3!v9Qz", "a" * 40, "ab" * 20, "1234567890123456", "password12345678", "qwertyuiopasdfghjkl"]
)
def test_a_weak_token_is_refused(token):
    with pytest.raises(SettingsError, match="EVIDENCE_CONSOLE_TOKEN is too easy to guess"):
        check_token(token)


@pytest.mark.parametrize(
    "token",
    [
        "q56MZ0dgC07ErbIYWxKJsxUwF5MfOJa8xyFf5AIr_GM",
        "688b1f359dbe88fd7c2db5ef7a6f9e0c",
        "山雀栗子在三楼小会议室里吃了五百块的汤圆",
    ],
)
def test_a_strong_token_logs_in(token):
    logins = Logins([token])
    session = logins.log_in(token, "here", 0)
    assert logins.session(session.id, 1) is session


def test_no_page_or_download_shows_without_logging_in(chat, said, operator):
    upload(chat, BOB, "周报.txt", "网关迁移")
    addresses = list(operator.crawl())
    assert any(address.endswith("/download") for address in addresses)
    operator.cookies.clear()
    for address in [*addresses, f"{PATH}/groups/1", f"{PATH}/openapi.json"]:
        response = operator.get(address, follow_redirects=False)
        assert (response.status_code, response.text) == (303, ""), address
        assert response.headers["location"].startswith(f"{PATH}/login")


def test_logging_in_leads_to_the_page_that_was_wanted(said, stranger):
    assert 'name="then" value="/groups/700000001/todos"' in stranger.get(f"{HOME}/todos").text
    assert stranger.log_in(then="/groups/700000001/todos").url.path == f"{HOME}/todos"


@pytest.mark.parametrize("then", ["//elsewhere.invalid", "https://elsewhere.invalid"])
def test_logging_in_never_leads_to_another_site(stranger, then):
    response = stranger.post(f"{PATH}/login", data={"token": TOKEN, "then": then}, follow_redirects=False)
    assert response.headers["location"].startswith(f"{PATH}/")


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_private_and_does_not_hold_the_token(chat, scheme):
    cookie = Operator(chat, base_url=f"{scheme}://testserver").log_in().history[0].headers["set-cookie"]
    assert {"HttpOnly", "SameSite=strict", f"Path={PATH}"} <= set(cookie.split("; "))
    assert ("; Secure" in cookie) == (scheme == "https")
    assert TOKEN not in cookie


def test_wrong_tokens_lock_the_door_for_a_while(chat, stranger):
    for wrong in ("", "不对", TOKEN[:-1], TOKEN + "x", TOKEN.lower()):
        assert stranger.log_in(wrong).status_code == 401
    locked = stranger.log_in()
    assert (locked.status_code, locked.headers["retry-after"]) == (429, "300")
    assert "5 分钟后再试" in words_of(locked)
    chat.now += access.GUESS_SECONDS
    assert stranger.log_in().url.path == f"{PATH}/"


def test_guesses_are_limited_across_addresses_too():
    logins = Logins([TOKEN])
    for number in range(access.GUESSES_IN_ALL):
        session = logins.log_in(TOKEN, "operator", 0)
        with pytest.raises(InputError):
            logins.log_in("wrong", f"guesser {number}", 0)
    with pytest.raises(TooManyGuessesError):
        logins.log_in("wrong", "another", 0)
    assert logins.session(session.id, 1)


def test_a_session_expires(chat, operator):
    chat.now += access.SESSION_SECONDS
    assert operator.get(f"{PATH}/").url.path == f"{PATH}/login"


def test_logging_out_ends_the_session_even_for_a_copied_cookie(operator):
    copied = "; ".join(f"{name}={value}" for name, value in operator.cookies.items())
    operator.submit(f"{PATH}/logout")
    assert operator.get(f"{PATH}/", headers={"cookie": copied}, follow_redirects=False).status_code == 303


def test_a_change_needs_the_session_its_form_token_and_the_same_site(chat, said, operator):
    before, fields = chat.facts(), {"text": "改掉", "kind": "背景", "confirm": GROUP}
    whole = {**fields, "csrf": operator.csrf()}
    for path in changes_on_offer(chat):
        assert operator.post(path, data=fields).status_code == 403
        assert operator.post(path, data={**fields, "csrf": "别的"}).status_code == 403
        assert operator.post(path, data=whole, headers={"sec-fetch-site": "same-site"}).status_code == 403
        operator.get(path, params=whole)
    operator.cookies.clear()
    assert {operator.post(path, data=whole).status_code for path in changes_on_offer(chat)} == {403}
    assert chat.facts() == before


def test_an_oversized_form_is_refused(stranger):
    assert stranger.log_in("x" * MAX_FORM_BYTES).status_code == 413
    assert stranger.post(f"{PATH}/login", content=iter([b"token=x"])).status_code == 413


@pytest.mark.parametrize("path", ["/", "/login", "/nowhere", "/groups/1"])
def test_pages_allow_nothing_foreign_and_are_not_cached(operator, path):
    headers = operator.get(PATH + path).headers
    assert headers["content-security-policy"].startswith("default-src 'none'")
    assert "unsafe" not in headers["content-security-policy"]
    assert (headers["cache-control"], headers["x-content-type-options"]) == ("no-store", "nosniff")
