"""Walks the source, so that no line for the operator lacks its Chinese or says less in it.

Doctor's lines are held by their type, `Line`, which only `say` and an error give.
"""

import ast
import re
from functools import cache
from pathlib import Path

import pytest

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


def fault(english, chinese):
    if chinese is None:
        return "has no Chinese"
    if re.search("[a-z] [a-z]", words(english)) and words(chinese) and not re.search("[一-鿿。]", words(chinese)):
        return "has no Chinese"
    if "日志" in words(chinese) and "log" not in words(english):
        return "only points at the log"
    missing = {fact for fact in facts(english) - facts(chinese) - {"english"} if fact not in words(chinese)}
    return f"lacks {sorted(missing)} in Chinese" if missing else ""


def faults(name, tree):
    for call in nodes(tree, ast.Call):
        function, problem = ast.unparse(call.func), ""
        if function == "say" and len(call.args) == 2 and name != "errors.py":
            problem = fault(*call.args)
        elif function in error_names() or (function == "super().__init__" and call in parent_calls()):
            given = dict(zip(("message", "chinese"), call.args, strict=False)) | {k.arg: k.value for k in call.keywords}
            is_for_chat = name.startswith("chat/")
            problem = "" if is_for_chat else fault(given["message"], given.get("operator") or given.get("chinese"))
        elif (function == "ValueError" and name == "settings.py") or function == "sys.exit":
            is_bare = call.args and isinstance(call.args[0], ast.JoinedStr | ast.Constant) and words(call.args[0])
            problem = "needs say(english, chinese)" if is_bare else ""
        if problem:
            yield f"{name}:{call.lineno} {problem}"


def test_every_line_for_the_operator_says_as_much_in_chinese():
    assert [found for name, tree in trees().items() for found in faults(name, tree)] == []


def test_a_groups_problem_names_the_same_settings_in_chinese():
    for function in nodes(trees()["ops/problems.py"], ast.FunctionDef):
        texts = [words(node) for node in nodes(function, ast.Constant)]
        chinese = "".join(text for text in texts if not text.isascii())
        assert [name for name in re.findall(r"EVIDENCE_\w+", " ".join(texts), re.ASCII) if name not in chinese] == []


@pytest.mark.parametrize(
    "source",
    [
        'InputError("The file is empty.")',
        'InputError("The file is empty.", operator="The file is empty.")',
        'StorageError(f"Cannot write {path}.", "写不进去")',
        'StorageError("The disk is full.", "详情请看机器人日志")',
        'ModelError("Check EVIDENCE_LLM_API_KEY.", "密钥不对")',
        'say("Pass --yes.", "请确认。")',
        'ValueError("expected a number")',
        'sys.exit(f"Error: {error}")',
    ],
)
def test_the_walk_finds_a_line_that_says_less(source):
    assert list(faults("settings.py", ast.parse(source)))
