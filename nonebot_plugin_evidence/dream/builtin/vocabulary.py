"""What may fill the slot of a plain statement.

A joke borrows the shape and fills it with something else (我对周一过敏, 我住在火星). So these say what is accepted, and
a true statement with an unknown filler is merely not stored.
"""

import re

_REGIONS = (
    "北京 上海 天津 重庆 香港 澳门 台湾 河北 山西 辽宁 吉林 黑龙江 江苏 浙江 安徽 福建 江西 山东 河南 湖北 湖南 广东 海南 "
    "四川 贵州 云南 陕西 甘肃 青海 内蒙 广西 西藏 宁夏 新疆 东北 "
    "石家庄 太原 沈阳 长春 哈尔滨 南京 合肥 南昌 济南 武汉 长沙 海口 成都 贵阳 昆明 西安 西宁 呼和浩特 南宁 拉萨 银川 乌鲁木齐 "
    "深圳 厦门 青岛 大连 宁波 无锡 佛山 东莞 珠海 中山 汕头 南通 昆山 嘉兴 绍兴 金华 烟台 潍坊 唐山 保定 洛阳 绵阳 宜昌 "
    "芜湖 桂林 三亚 大理 台北 台中 高雄 浦东 海淀 朝阳 "
    "日本 韩国 美国 英国 法国 德国 加拿大 澳大利亚 新西兰 新加坡 马来西亚 泰国 荷兰 瑞士 瑞典 "
    "东京 大阪 首尔 纽约 西雅图 洛杉矶 旧金山 伦敦 巴黎 柏林 多伦多 温哥华 悉尼 墨尔本"
)
FILLERS = {
    # 杭州滨江, 德清县, 翠苑小区, 五道口附近
    "place": re.compile(
        rf"^(?:(?:{'|'.join(_REGIONS.split())}|\w州)[^\W的里]{{0,6}}|[^\W的]{{2,8}}(?:[省市区县镇村路街]|公寓|附近))$"
    ),
    # A name, unlike 床上 and 家里, which tell where the speaker sits.
    "employer": re.compile(r"^(?!家|公司|认真|努力|[给为帮]).+(?<![上下里中内外边家])$"),
    # 花生, 芒果, 猫毛, 青霉素
    "allergen": re.compile(
        r"花生|海鲜|[果虾蟹贝蚝奶蛋豆麦麸桃莓菇仁毛絮尘螨胶药酒猫狗镍]|(?<!摸)鱼|菠萝|芝麻|花粉|霉|头孢|西林|匹林|磺胺|紫外线|金属"
        r"|nut|fish|shrimp|milk|dairy|egg|gluten|wheat|soy|pollen|dust|\bcats?\b|\bdogs?\b|cillin|latex"
    ),
    # Something done for pleasure, a pet, a food, a colour or a product: 喝咖啡, 周末爬山, 猫, Rust
    "taste": re.compile(
        r"[吃喝用玩看听读养穿](?![亏苦瓜])\w|[吃喝用玩看听] |[猫狗茶辣甜果菜肉面粉色球棋歌]$|咖啡|葡萄|豆腐|火锅|[爬登]山|跑步|徒步|游泳|骑[行车]|钓鱼"
        r"|收集|健身|摄影|画画|旅[行游]|音乐|电影|小说|动漫|[a-z]{2}"
    ),
}
