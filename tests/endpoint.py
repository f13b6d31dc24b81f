"""A scripted OpenAI-compatible server on loopback. It is a mock: it judges nothing."""

import json
import re
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from nonebot_plugin_evidence.language.dates.writing import ANNOTATION

ROW = re.compile(r"^(\d+) \| (\S+) \| (\d\d-\d\d \d\d:\d\d) \| (用户[A-Z]+) \| (.*) \| (.*)$", re.MULTILINE)
NO_FINDINGS = {"repeats": [], "outdated": [], "temporary": [], "topics": []}
EMPTY_PLAN = {"terms": [], "speakers": [], "since": "", "until": ""}


@dataclass
class Raw:
    """A response as it goes on the wire. `body` may be an iterator of chunks."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


@dataclass
class Call:
    body: dict
    headers: dict

    @property
    def system(self):
        return self.body["messages"][0]["content"]

    @property
    def user(self):
        return self.body["messages"][1]["content"]

    def change(self, words, text=None, **fields):
        """A proposal that cites the row holding `words`."""
        number, kind, _, alias, _, _ = next(
            row for row in ROW.findall(self.user) if words in row[4] + ANNOTATION.sub("", row[4])
        )
        kind = "背景" if kind == "上下文" else kind
        proposal = {"op": "add", "subject": alias, "kind": kind, "fact": 0, "text": text or words, "due": ""}
        return {**proposal, "lines": [int(number)], "quote": words, **fields}


def approve_all(call):
    numbers = re.findall(r"(?m)^#(\d+) ", call.user)
    return {"verdicts": [{"change": int(number), "holds": True, "why": ""} for number in numbers]}


def replacing(*named):
    """A step for `check`. For each change, the facts that it replaces, or None if it does not hold."""
    verdicts = [
        {"change": number, "holds": facts is not None, "why": "", "replaces": list(facts or ())}
        for number, facts in enumerate(named, 1)
    ]
    return lambda _call: {"verdicts": verdicts}


def first_lines(call):
    """For `summarize_topics`: one topic, which cites the packet's first two lines."""
    return {"topics": [{"title": "模拟话题", "text": "模拟摘要", "lines": [1, 2]}]}


def completion(content=None, *, finish="stop", usage=True, **message):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": content, **message}}
    counts = {"usage": {"prompt_tokens": 2000, "completion_tokens": 100}} if usage else {}
    return Raw(200, {"id": "mock", "object": "chat.completion", "choices": [choice], **counts})


def answer(call, arguments):
    """The arguments, as a function call if one was offered."""
    text = json.dumps(arguments, ensure_ascii=False)
    if "tools" not in call.body:
        return completion(text)
    function = {"name": call.body["tools"][0]["function"]["name"], "arguments": text}
    return completion(finish="tool_calls", tool_calls=[{"id": "1", "type": "function", "function": function}])


class MockEndpoint:
    """Each call takes the next step of `script`, then `otherwise`.

    A step is a Raw, a dict of arguments, a list of changes, or a function from the Call to one of those.
    A second opinion is listed in `checks` instead of `calls`, and takes the step `check`.
    A recap's call is listed in `summaries`, and takes the step `summarise`.
    Likewise a search plan is listed in `plans`, and takes the step `plan`, a review in `reviews`, and a
    choice among facts in `picks`. The default `pick` is unusable, which leaves the choice to the words.
    """

    def __init__(self):
        self.picks = []
        self.pick = {}
        self.plans = []
        self.plan = EMPTY_PLAN
        self.calls = []
        self.script = deque()
        self.otherwise = []
        self.checks = []
        self.check = approve_all
        self.summaries = []
        self.summarise = first_lines
        self.reviews = []
        self.review = NO_FINDINGS
        endpoint = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                raw = endpoint._respond(Call(body, {name.lower(): value for name, value in self.headers.items()}))
                content = json.dumps(raw.body, ensure_ascii=False) if isinstance(raw.body, dict | list) else raw.body
                with suppress(OSError):
                    self.send_response(raw.status)
                    for name, value in {"Content-Type": "application/json", **raw.headers}.items():
                        self.send_header(name, value)
                    self.end_headers()
                    for chunk in [content] if isinstance(content, str) else content:
                        self.wfile.write(chunk.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def then(self, *steps):
        self.script.extend(steps)

    def reset(self):
        self.picks.clear()
        self.pick = {}
        self.plans.clear()
        self.plan = EMPTY_PLAN
        self.calls.clear()
        self.script.clear()
        self.checks.clear()
        self.check = approve_all
        self.summaries.clear()
        self.summarise = first_lines
        self.reviews.clear()
        self.review = NO_FINDINGS
        self.otherwise = []

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _respond(self, call):
        if "plan_search" in call.system:
            self.plans.append(call)
            step = self.plan
        elif "pick_items" in call.system:
            self.picks.append(call)
            step = self.pick
        elif "check_changes" in call.system:
            self.checks.append(call)
            step = self.check
        elif "review_profiles" in call.system:
            self.reviews.append(call)
            step = self.review
        elif "summarize_topics" in call.system:
            self.summaries.append(call)
            step = self.summarise
        else:
            self.calls.append(call)
            step = self.script.popleft() if self.script else self.otherwise
        step = step(call) if callable(step) else step
        step = {"changes": step, "note": "mock"} if isinstance(step, list) else step
        return step if isinstance(step, Raw) else answer(call, step)
