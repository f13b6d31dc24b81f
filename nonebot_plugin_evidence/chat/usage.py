"""The help, a screen for each reader."""

MEMORY = """【记忆·用法】
§ask 问题　按群里说过的回答
§recap　回顾错过的聊天
▍查看
§memory　关于我的记忆
§memory group　群规和群的记忆
§memory todo　待办和日程
§memory faq　常见问题和解法
§memory files　群文件
§memory file 3　文件里写了什么
§memory search 词　搜索
§memory why 3　第 3 条的原话
▍修改
§memory add 内容　记一条
§memory edit 3 内容　改一条
§memory done 3　做完了
§memory forget 3　删一条
§memory undo 3　撤销改动
§memory held　被当成私事的消息，可以公开
§memory remind 明早8点 交作业　私聊提醒我
§memory forget me　删光并不再记录我
这些都可以私聊我发，换群用 §memory switch"""
MEMORY_FOR_ADMINS = """▍管理员
§memory @成员　看这位成员的
§memory add 群 内容　给群记一条
§memory who 3　谁完成了
§memory done all 3　替大家结束
整理和设置见 §dream help"""
DREAM = """【记忆整理·用法】
§dream　整理新消息
§dream 24　重看最近 24 小时
§dream preview　先看条数和花费
§dream status　现在的状态
§dream log　最近几次整理
▍纠正
§dream review　清理重复、矛盾和过期的记忆
§dream undo　撤销上一次，加 #3 只撤一条
§dream redo　恢复撤销掉的
§dream refused　没通过核对的改动
§dream accept 1　采纳其中一条
▍设置
§dream set　本群的全部设置
§dream on/off　记录本群
§dream digest on/off　每日早报
§dream remind on/off　到期前提醒
§dream card on/off　用图片回复"""
RECAP = """【记忆·回顾用法】
§recap　我上次发言之后的
§recap 3　最近 3 小时
§recap 今天　也可以写昨天、本周
§recap 下一页　接着看
§recap 原文 2　第 2 条的原话"""
