"""Why a line is in the packet."""

from enum import Enum


class Reason(Enum):
    """The value is the label in a row's last field. It is only ever shown."""

    GUESS = "像"
    WEAK = "待判断"
    DONE = "完成汇报"
    AGREED = "拍板"
    PREFERENCE = "明确偏好"
    BACKGROUND = "自述背景"
    COMMITMENT = "待办承诺"
    ASSIGNMENT = "任务或期限"
    DECISION = "决定或通知"
    FAILURE = "故障报告"
    UPLOAD = "文件事件"
    ESSENCE = "群精华"
    ANNOUNCEMENT = "群公告"
    POSTED_NOTICE = "贴出的通知"
    FOCUS = "本群关注"
    ADMIN_NOTICE = "管理员通知"
    SETTLED_PROPOSAL = "被拍板的提议"
    REVERSAL = "改了说法"
    KNOWN = "再次提到"
    RETURN = "改回原话"
    ADMIN_ANSWER = "管理员答复"
    RESPONSE = "回应前文"
    RESPONDED_TO = "被回应的话"
