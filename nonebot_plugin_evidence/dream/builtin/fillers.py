"""What may fill the slot of a plain statement.

A joke borrows the shape and fills it with something else (我对周一过敏, 我住在火星). A familiar filler is believed at once.
Any other needs the scorer's trust, and never replaces a stored fact.
"""

import re

from ...language.vocabulary import lists_in

_any = lists_in("fillers")
# 杭州滨江, 德清县, 翠苑小区, 五道口附近
_TOWN = rf"^(?:(?:{_any('regions')}|\w州)[^\W的里]{{0,6}}|[^\W的]{{2,8}}(?:[省市区县镇村路街]|公寓|附近))$"
_FILLERS = {
    **dict.fromkeys(("town", "origin"), re.compile(_TOWN)),
    # A name, unlike 床上 and 家里, which tell where the speaker sits.
    "employer": re.compile(r"^(?!家|公司|认真|努力|[给为帮]).+(?<![上下里中内外边家])$"),
    "job": re.compile(r"^[^的]{0,3}(?:[程计老教律医厨]师|[序务]员|[究学医]生|护士|会计|[前后]端|运维|开发|测试)$"),
    "pet": re.compile(r"[猫狗犬兔鼠龟鱼鸟]$|孩子|[儿女][子儿]"),
    # 花生, 芒果, 猫毛, 青霉素
    "allergen": re.compile(rf"{_any('parts of allergens')}|(?<!摸)鱼|\b(?:cat|dog)s?\b"),
    # Something done for pleasure, a pet, a food, a colour or a product: 喝咖啡, 猫, Rust
    "taste": re.compile(r"[吃喝用玩看听读养穿爬](?![亏苦瓜]).|[猫狗茶辣甜果萄菜肉面粉腐色球棋歌]$|咖啡|[a-z]{2}"),
}
# What such jokes are about, work and school, and what is no address: 热搜上, 公司
UNLIKELY = re.compile(r"[班课学钱穷]|工[作位]|公司|老板|摸鱼|周.|早[起八]|闹钟|开会|[上里中]$|的|人$")


def is_familiar(found: re.Match[str]) -> bool:
    slot = found.lastgroup
    return slot not in _FILLERS or bool(_FILLERS[slot].search(found[slot]))
