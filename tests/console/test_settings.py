from nonebot_plugin_evidence.console.app import PATH

from .support import links_of, words_of


async def test_settings_are_saved_refused_and_reset(operator, chat, said):
    page = f"{PATH}/groups/{chat.group.id}/settings"
    assert f"{PATH}/groups/{chat.group.id}/facts/1" in links_of(operator.submit(f"{page}/never", value="过敏"))
    for field, value in {
        "digest_at": "早上7点半",
        "pictures": "全部",
        "digest_since": "开",
        "daily_tokens": "5万",
    }.items():
        assert "已保存" in words_of(operator.submit(f"{page}/{field}", value=value))
    own = chat.group.own_settings()
    assert (own.never, own.digest_at, own.pictures, own.daily_tokens) == ("过敏", "07:30", "all", 50_000)
    refused = operator.submit(f"{page}/digest_at", value="<b>25点")
    assert "没有改" in words_of(refused) and 'value="&lt;b&gt;25点"' in refused.text
    assert operator.post(f"{page}/never", data={"value": ""}).status_code == 403
    assert chat.group.own_settings() == own and own.digest_since
    operator.submit(f"{page}/daily_tokens", value="")
    assert chat.group.own_settings().daily_tokens is None
