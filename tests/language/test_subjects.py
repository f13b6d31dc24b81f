import pytest

from nonebot_plugin_evidence.language.subjects import Focus, Forbidden, topics_in


@pytest.mark.parametrize(
    ("written", "subjects"),
    [
        ("我们是考研群，关注院校、分数线和复习资料", ["考研", "院校", "分数线", "复习资料"]),
        ("这是一个摄影交流群，主要聊镜头、外拍之类的，不用管八卦", ["摄影", "镜头", "外拍"]),
        ("We care about Rust and job offers", ["rust", "job", "offers"]),
        ("關注作業", ["作业"]),
        ("猫、狗", ["猫", "狗"]),
        ("关注和平精英和王者荣耀", ["和平精英", "王者荣耀"]),
        ("请假、信息安全、高等数学、饱和度、集群", ["请假", "信息安全", "高等数学", "饱和度", "集群"]),
        ("不锈钢 别墅装修，聊天记录、C", ["不锈钢", "别墅装修", "聊天记录", "c"]),
        ("我们群主要聊钓鱼、不要闲聊、八卦", ["钓鱼"]),
    ],
)
def test_a_focus_is_read_without_its_framing(written, subjects):
    assert Focus(written).subjects == subjects


@pytest.mark.parametrize("written", ["猫、狗", "猫和狗"])
def test_a_subject_of_one_character_is_found(written):
    assert Focus(written).nearness("我家的猫三岁了") > Focus(written).nearness("我家在三楼") == 0


@pytest.mark.parametrize(
    ("written", "named", "unnamed"),
    [
        (
            "工资、成绩排名、感情状况",
            ["我工資八千", "成绩出了，我排名第三", "最近感情不顺"],
            ["成绩周五出", "路况不好"],
        ),
        ("不要记大家的工资和家庭住址之类的", ["我工资八千", "家庭住址在这"], ["大家好", "不要迟到"]),
        ("和平精英 八卦", ["来玩和平精英", "说个八卦"], ["世界和平"]),
        ("salaries, AI, c++", ["My Salary is low", "用AI写的", "学C++"], ["wait", "学C语言"]),
    ],
)
def test_forbidden_topics_are_found_as_they_are_written_in_chat(written, named, unnamed):
    never = Forbidden("、".join(topics_in(written)))
    assert [text for text in named + unnamed if never.named_in(text)] == named
