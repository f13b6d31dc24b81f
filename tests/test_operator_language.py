"""Doctor, error lines and `.env.example`, as an operator with a Chinese locale meets them."""

import asyncio
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from nonebot_plugin_evidence import messages
from nonebot_plugin_evidence.errors import SettingsError, StorageError
from nonebot_plugin_evidence.fronts.cli import main
from nonebot_plugin_evidence.fronts.config import open_workspace, read_config
from nonebot_plugin_evidence.service.ops.doctor import examine
from nonebot_plugin_evidence.settings import Settings
from nonebot_plugin_evidence.system.extras import install_command

from .support import ANN, evidence

ROOT = Path(__file__).parent.parent
# Two words in a row, outside a command in backticks.
ENGLISH = re.compile(r"(?<![`\w])(?!evidence )[A-Za-z][a-z]+ [a-z]{2,}")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty folder and a Chinese locale, in a process that has not yet chosen its language."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("LC_", "LANG", "EVIDENCE_", "ONEBOT_", "ENVIRONMENT")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("LANG", "zh_CN.UTF-8")
    monkeypatch.setenv("EVIDENCE_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setattr(messages, "_language", "")
    return tmp_path


def run(*arguments, **variables):
    command = [sys.executable, "-c", "from nonebot_plugin_evidence.fronts.cli import main; main()", *arguments]
    return subprocess.run(command, env=os.environ | variables, capture_output=True)


@pytest.mark.parametrize(
    ("variables", "is_chinese"),
    [
        ({}, True),
        ({"LANG": "zh_TW.Big5"}, True),
        ({"LANG": "fr_FR.UTF-8"}, False),
        ({"LC_MESSAGES": "en_US.UTF-8"}, False),
        ({"LC_MESSAGES": "en_US.UTF-8", "LC_ALL": "zh_CN.GBK"}, True),
        ({"LC_ALL": ""}, True),
        ({"LANGUAGE": "en_GB:zh"}, False),
        ({"LANG": "en_US.UTF-8", "LANGUAGE": "fr:zh_CN:en"}, True),
        ({"LC_ALL": "C", "LANGUAGE": "zh_CN"}, False),
        ({"LC_ALL": "C.UTF-8", "EVIDENCE_LANGUAGE": "zh-CN"}, True),
        ({"EVIDENCE_LANGUAGE": "EN"}, False),
        ({"EVIDENCE_LANGUAGE": "auto"}, True),
    ],
)
def test_the_language_follows_the_setting_and_then_the_locale(monkeypatch, variables, is_chinese):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert messages.is_chinese() == is_chinese


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_a_file_that_cannot_be_used_still_chooses_the_language_of_its_error(folder, monkeypatch, encoding):
    monkeypatch.setenv("LANG", "C")
    (folder / ".env").write_text("# 语言\nEVIDENCE_LANGUAGE=zh\n", encoding)
    with pytest.raises(SettingsError, match="请另存为 UTF-8"):
        read_config()


@pytest.mark.parametrize("value", ["x y", "-1", "1.5", "9" * 20, "{", "[1]", "1,2,3,4,5,6", "99 * * * *", "http://a:b"])
def test_whatever_is_wrong_with_any_setting_is_said_in_chinese(folder, value):
    lines = []
    for name in [*(f"EVIDENCE_{name.upper()}" for name in Settings.model_fields), "PORT", "HOST", "SUPERUSERS"]:
        (folder / ".env").write_text(f"{name}={value}\n")
        try:
            open_workspace(read_config())
        except SettingsError as error:
            lines.append(re.sub("（.*）", "", str(error)))  # A JSON parser's own words.
    assert len(lines) > 10
    assert [line for line in lines if ENGLISH.search(line) or "设置有误" not in line] == []


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("dreem", "没有 'dreem' 这个命令。是不是想写 'dream'"),
        ("dream --grup 1", "没有 --grup 这个选项。是不是想写 --group"),
        ("backup", "缺少参数 'folder'"),
        ("dream --group", "选项 '--group' 后面要跟一个值"),
        ("dream --hours x", "'--hours' 的值不对：应该是整数"),
        ("dream --hours 0", "'--hours' 的值不对：不能小于 1"),
        ("export --format x", "'x' 不在可选的值里：'markdown', 'json', 'ics'"),
        ("doctor x", "多了参数：x"),
        ("mcp-key", "Usage: "),
        ("doctor --full-size=1", "后面不能跟值"),
    ],
)
def test_a_usage_error_is_in_chinese_with_the_same_exit_code(monkeypatch, capsys, arguments, expected):
    monkeypatch.setattr(sys, "argv", ["evidence", *arguments.split()])
    with pytest.raises(SystemExit) as stop:
        main()
    output = capsys.readouterr()
    assert (stop.value.code, output.out) == (2, "")
    assert expected.replace("'", "").lower() in output.err.replace("'", "").lower()  # Typer's versions differ in those.


def test_the_operator_gets_the_path_and_chat_does_not(folder):
    (folder / "data").mkdir()
    (folder / "data" / "memory.db").write_text("not a database" * 100)
    with pytest.raises(StorageError) as caught, open_workspace(read_config()).database.reading():
        pass
    assert f"无法使用数据库 {folder / 'data' / 'memory.db'}" in str(caught.value)
    assert "memory.db" not in caught.value.chinese


def test_doctor_keeps_its_marks_and_exit_code_and_a_gbk_pipe_can_read_it(folder):
    english = evidence(folder, "doctor", LANG="en_US.UTF-8", HOST="0.0.0.0")
    chinese = run("doctor", LANG="zh_CN.GBK", HOST="0.0.0.0", PYTHONIOENCODING="gbk")
    lines = chinese.stdout.decode("gbk").splitlines()
    assert (english.returncode, chinese.returncode) == (1, 1)
    assert [line[:18] for line in lines] == [line[:18] for line in english.stdout.splitlines()]
    sentences = [line[18:].replace(install_command("ocr"), "") for line in lines]
    assert [words for words in sentences if ENGLISH.search(words) or not re.search("[一-鿿]", words)] == []


@pytest.mark.parametrize(("stream", "written"), [("gbk", "gbk"), ("ascii", "utf-8"), ("cp1252", "utf-8")])
def test_an_error_survives_any_encoding(stream, written):
    done = run("import", "记录😀.txt", LANG="zh_CN", PYTHONIOENCODING=stream, PYTHONUTF8="1")
    assert (done.returncode, done.stdout) == (1, b"")
    assert done.stderr.decode(written).startswith("错误：找不到文件 记录")


@pytest.mark.parametrize(("is_terminal", "encoding"), [(True, "gbk"), (False, "utf-8")])
def test_a_result_is_utf8_unless_a_terminal_shows_it(monkeypatch, is_terminal, encoding):
    monkeypatch.setenv("LANG", "zh_CN.GBK")

    class Output(io.BytesIO):
        def isatty(self):
            return is_terminal

    stream = io.TextIOWrapper(Output(), "gbk")
    messages.fit_encoding(stream, is_result=True)
    print("作业😀", file=stream, flush=True)
    assert stream.buffer.getvalue().decode(encoding).startswith("作业")


def test_the_bot_names_a_bad_setting_in_chinese_as_it_starts(folder):
    (folder / ".env").write_text("EVIDENCE_LANGUAGE=zh\nEVIDENCE_PACKETS_PER_RUN=0\n")
    done = subprocess.run([sys.executable, ROOT / "bot.py"], env=os.environ | {"LC_ALL": "C"}, capture_output=True)
    assert done.returncode == 1
    assert done.stderr.decode().strip() == "错误：EVIDENCE_PACKETS_PER_RUN 设置有误：不能小于 1。"


def test_the_example_unchanged_sets_nothing_and_listens_only_on_this_machine(folder):
    (folder / ".env").write_bytes((ROOT / ".env.example").read_bytes())
    config = read_config()
    assert open_workspace(config).settings.model_fields_set == {"data_dir"}
    assert (str(config.host), config.superusers) == ("127.0.0.1", set())


def test_the_example_works_when_filled_in_as_its_comments_say(folder, endpoint):
    own = {
        "ONEBOT_ACCESS_TOKEN": "q7Zk2mXw9RtB4vLs",
        "EVIDENCE_CONSOLE_TOKEN": "Hn3_x8Kq-Tz5wPd1Vb7c",
        "EVIDENCE_LLM_BASE_URL": endpoint.url,
        "EVIDENCE_LLM_API_KEY": "sk-test-0123456789abcdef",
        "EVIDENCE_LANGUAGE": "zh",
    }
    lines, example = [], ""
    for line in (ROOT / ".env.example").read_text("utf-8").splitlines():
        if found := re.search(r"比如 ([!-~]+)$|^# 填 (true) ", line):
            example = found[1] or found[2]
        name, _, value = line.partition("=")
        lines.append(
            f"{name}={own.get(name, example)}" if name.isupper() and line.isascii() and value in ("", "[]") else line
        )
    (folder / ".env").write_text("\r\n".join(lines), "utf-8-sig", newline="")
    config = read_config()
    workspace = open_workspace(config)
    findings = asyncio.run(examine(workspace, 1_780_000_000))
    workspace.close()
    assert [finding for finding in findings if finding.level != "ok"] == []
    assert any("deepseek-flash 能正常回答" in finding.text for finding in findings)
    settings = workspace.settings
    assert (config.superusers, settings.groups) == ({"10001"}, {"700000001", "700000002"})
    assert (settings.prices(), settings.monthly_yuan) == ((2, 0.5, 2), 30)


def test_what_a_script_reads_is_the_same_in_both_languages(chat, folder):
    chat.say(ANN, "我喜欢喝乌龙茶")
    (chat.group.folder / "gaps.json").write_text("{")
    for arguments in (("groups", "--json"), ("packet", "--all")):
        english = evidence(folder, *arguments, LANG="C")
        chinese = run(*arguments, LANG="zh_CN.GBK", PYTHONIOENCODING="gbk")
        assert english.stdout
        assert (chinese.returncode, chinese.stdout.decode().replace(os.linesep, "\n")) == (
            english.returncode,
            english.stdout,
        )
