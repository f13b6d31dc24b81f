"""Walks the source, so that no line for the operator lacks its Chinese or says less in it."""

import ast
import re
from functools import cache
from pathlib import Path

import pytest

from nonebot_plugin_evidence.messages import _catalogue

PACKAGE = Path(__file__).parent.parent / "nonebot_plugin_evidence"
# EVIDENCE_GROUPS, --group, `evidence restore`, /dream
TYPED = re.compile(r"\b(?!NAME_)[A-Z]+_[A-Z_]+|--[a-z-]+|(?<=`)evidence [a-z-]+|(?<=[ `])/[a-z]+")


@cache
def trees():
    return {path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")}


def nodes(tree, kind):
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


@cache
def error_classes():
    classes = [node for tree in trees().values() for node in nodes(tree, ast.ClassDef)]
    names = {"EvidenceError"}
    while children := {node.name for node in classes if names & set(map(ast.unparse, node.bases))} - names:
        names |= children
    return [node for node in classes if names & set(map(ast.unparse, node.bases))]


@cache
def error_names():
    """One with arguments of its own is checked where it calls its parent."""
    return {"EvidenceError"} | {node.name for node in error_classes() if "__init__" not in ast.unparse(node)}


@cache
def parent_calls():
    return {call for node in error_classes() for call in nodes(node, ast.Call)}


def words(node):
    return "".join(part.value for part in nodes(node, ast.Constant) if isinstance(part.value, str))


def facts(node):
    """The variables that a text shows, and what it tells the reader to type."""
    called = {call.func for call in nodes(node, ast.Call)}
    shown = [name for value in nodes(node, ast.FormattedValue) for name in nodes(value, ast.Name)]
    return {name.id for name in shown if name not in called} | set(TYPED.findall(words(node)))


def fields(template):
    return set(re.findall(r"(?<!{){(\w+)", template))


def fault(call, *, is_error):
    message, *chinese = call.args
    if isinstance(message, ast.Constant) and message.value in _catalogue():
        given = {keyword.arg for keyword in call.keywords}
        missing = fields(message.value + _catalogue()[message.value]) - given
        return f"lacks the parameters {missing}" if missing and None not in given else ""
    if not isinstance(message, ast.Constant | ast.JoinedStr):
        return ""
    if not (is_error and chinese) or call.keywords:
        return "is not in zh.po"
    if "日志" in words(chinese[0]) and "log" not in words(message):
        return "only points at the log"
    missing = {fact for fact in facts(message) - facts(chinese[0]) if fact not in words(chinese[0])}
    return f"lacks {sorted(missing)} in Chinese" if missing else ""


def faults(name, tree):
    for call in nodes(tree, ast.Call):
        function, problem = ast.unparse(call.func), ""
        if function == "say":
            problem = fault(call, is_error=False)
        elif function in error_names() or (function == "super().__init__" and call in parent_calls()):
            problem = "" if "chat/" in name else fault(call, is_error=True)
        elif (function == "ValueError" and name == "settings.py") or function == "sys.exit":
            is_bare = call.args and isinstance(call.args[0], ast.JoinedStr | ast.Constant) and words(call.args[0])
            problem = "needs say()" if is_bare else ""
        if problem:
            yield f"{name}:{call.lineno} {problem}"


def test_every_line_for_the_operator_has_its_chinese():
    assert [found for name, tree in trees().items() for found in faults(name, tree)] == []


def test_every_entry_is_used_and_says_as_much_in_chinese():
    used = {node.value for tree in trees().values() for node in nodes(tree, ast.Constant)}
    assert [english for english in _catalogue() if english not in used] == []
    for english, chinese in _catalogue().items():
        assert fields(english) <= fields(chinese) and all(typed in chinese for typed in TYPED.findall(english)), english


@pytest.mark.parametrize(
    "source",
    [
        'InputError("The file is empty.")',
        'say("Error: {error}", cause=error)',
        'StorageError(f"Cannot write {path}.", "写不进去")',
        'StorageError("The disk is full.", "详情请看机器人日志")',
        'ModelError("Check EVIDENCE_LLM_API_KEY.", "密钥不对")',
        'say("Pass --yes.")',
        'ValueError("expected a number")',
        'sys.exit(f"Error: {error}")',
    ],
)
def test_the_walk_finds_a_line_that_says_less(source):
    assert list(faults("settings.py", ast.parse(source)))
