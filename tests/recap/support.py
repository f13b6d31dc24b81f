import re


def line_of(call, words):
    """The number of the packet's line that holds `words`."""
    return int(re.search(rf"(?m)^(\d+) 用户.*{words}", call.user)[1])


def topic(call, title, text, *cited):
    return {"title": title, "text": text, "lines": [line_of(call, words) for words in cited]}
