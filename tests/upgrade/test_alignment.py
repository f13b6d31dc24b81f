import pytest

from nonebot_plugin_evidence.memory.upgrade.alignment import originals


@pytest.mark.parametrize(
    ("masked", "original", "expected"),
    [
        ("打[电话]找我", "打 138 0013 8000 找我", ["138 0013 8000"]),
        ("下周一(12-28)交 [号码]", "下周一交 ２０２６１２２８０", ["２０２６１２２８０"]),
        ("⟦@1⟧ ⟦@2⟧不喝", "⟦@1⟧ 可乐不喝", ["⟦@1⟧", "可乐"]),
        ("⟦@2⟧ 别喝⟦@2⟧", "⟦@2⟧ 别喝可乐", ["⟦@2⟧", "可乐"]),
        ("找 [电话] [邮箱]", "找 13800138000 a@example.com", ["13800138000", "a@example.com"]),
        (
            "进 https://example.com/j/[号码] 开会",
            "进 https://example.com/j/123456789?x=1 开会",
            ["https://example.com/j/123456789?x=1"],
        ),
        ("打[电话]找我，还有…", "打13800138000找我，还有很多别的话", ["13800138000"]),
        ("密码 [密码]，卡 [号码]", "密码 [密码]，卡 [卡号]", ["[密码]", "[卡号]"]),
        # More than one reading, or none.
        ("找 [电话] [邮箱]", "找 138 0013 8000 a@example.com", [None, None]),
        ("⟦@1⟧和⟦@2⟧", "和平和可乐和雪碧", [None, None]),
        ("打[电话]…", "打13800138000 找我", [None]),
        ("打[电话]找我", "完全是别的话", [None]),
        ("打[电话]找我", "打找我", [None]),
        ("[电话]", "", [None]),
    ],
)
def test_a_stand_in_gets_its_words_only_where_they_are_certain(masked, original, expected):
    assert originals(masked, original) == expected
