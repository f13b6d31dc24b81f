from .support import HOME, links_of, words_of

PAGE = f"{HOME}/settings"


async def test_settings_are_saved_refused_and_reset_together(operator, chat, said):
    typed = {"never": "过敏", "digest_at": "早上7点半", "pictures": "全部", "digest_since": "开", "daily_tokens": "5万"}
    saved = operator.press(PAGE, "/settings", **typed)
    assert "已保存「不记」「早报」" in words_of(saved) and f"{HOME}/facts/1" in links_of(saved)
    own = chat.group.own_settings()
    assert (own.never, own.digest_at, own.pictures, own.daily_tokens) == ("过敏", "07:30", "all", 50_000)
    refused = operator.press(PAGE, "/settings", focus="考研", digest_at="<b>25点")
    assert "没有改" in words_of(refused) and 'value="&lt;b&gt;25点"' in refused.text and 'value="考研"' in refused.text
    assert operator.post(PAGE, data={"never": ""}).status_code == 403
    assert "没有变化" in words_of(operator.press(PAGE, "/settings", never="过敏"))
    assert chat.group.own_settings() == own and own.digest_since
    operator.press(PAGE, "/settings", daily_tokens="")
    assert chat.group.own_settings().daily_tokens is None


def test_an_old_page_saves_what_was_typed_and_undoes_nothing_else(operator, chat, said):
    address, old = operator.form(PAGE, "/settings", focus="考研", never="")
    operator.post(address, data=old)
    operator.press(PAGE, "/settings", focus="留学", never="工资")
    assert "已保存「关注」。" in words_of(operator.post(address, data=old))
    assert (chat.group.own_settings().focus, chat.group.own_settings().never) == ("考研", "工资")
