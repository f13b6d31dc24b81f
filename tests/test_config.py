import os
import subprocess
import sys
from pathlib import Path

import pytest
from nonebot.config import Config

from nonebot_plugin_evidence.config import open_workspace, read_config
from nonebot_plugin_evidence.errors import SettingsError

from .support import evidence

ENDPOINT = "EVIDENCE_LLM_BASE_URL=http://127.0.0.1:9/v1\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("EVIDENCE_", "LOCALSTORE_", "ENVIRONMENT")):
            monkeypatch.delenv(name)

    def read_(content, encoding="utf-8"):
        (tmp_path / ".env").write_bytes(content.encode(encoding))
        return open_workspace(read_config())

    return read_


def test_no_configuration_is_needed_and_openai_variables_are_not_picked_up(read):
    settings = read("OPENAI_API_KEY=sk-1\nOPENAI_BASE_URL=http://127.0.0.1:9").settings
    assert settings.model_fields_set == set()


@pytest.mark.parametrize("written", ["4.10", '"4.10"', "4.10 # 注释", "007", "1e3", "true", "null", "NaN"])
def test_text_that_looks_like_json_stays_text(read, written):
    settings = read(f"{ENDPOINT}EVIDENCE_LLM_MODEL={written}\nEVIDENCE_LLM_API_KEY=123456").settings
    assert settings.llm_model == written.split()[0].strip('"')
    assert settings.llm_api_key.get_secret_value() == "123456"


@pytest.mark.parametrize("written", ["[1,2]", '["1", "2"]', "1,2", "1，2", "1 2", "'[\n1,\n2\n]'"])
def test_a_list_is_read_however_it_is_written(read, written):
    assert read(f"EVIDENCE_GROUPS={written}").settings.groups == {"1", "2"}


def test_an_empty_value_means_the_default(read):
    assert read("EVIDENCE_GROUPS=\nEVIDENCE_WINDOW_HOURS= \nEVIDENCE_DATA_DIR=").settings.model_fields_set == set()


def test_a_file_from_notepad_keeps_its_first_key(read):
    assert read("EVIDENCE_GROUPS=1\r\nevidence_window_hours=5\r\n", "utf-8-sig").settings.groups == {"1"}


def test_variables_outrank_the_environments_file_which_outranks_dot_env(read, tmp_path, monkeypatch):
    (tmp_path / ".env.dev").write_text("EVIDENCE_WINDOW_HOURS=2\nEVIDENCE_PACKET_DAYS=2", "utf-8")
    monkeypatch.setenv("EVIDENCE_PACKET_DAYS", "3")
    monkeypatch.setenv("EVIDENCE_JOURNAL_DAYS", "4")
    settings = read("ENVIRONMENT=dev\nEVIDENCE_WINDOW_HOURS=1\nEVIDENCE_PACKET_DAYS=1").settings
    assert (settings.window_hours, settings.packet_days, settings.journal_days) == (2, 3, 4)


def test_arguments_of_nonebot_init_outrank_the_files(read):
    read("EVIDENCE_WINDOW_HOURS=1")
    settings = open_workspace(Config(_env_file=".env", evidence_window_hours=9, evidence_groups=[7])).settings
    assert (settings.window_hours, settings.groups) == (9, {"7"})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("EVIDENCE_WINDOW_HOURS=三天", "EVIDENCE_WINDOW_HOURS: .*integer"),
        ("EVIDENCE_GROUPS=纸鸢", "EVIDENCE_GROUPS: expected QQ numbers"),
        ("EVIDENCE_TIMEZONE=Beijing", "EVIDENCE_TIMEZONE"),
        ("EVIDENCE_DREAM_CRON=3:00", "EVIDENCE_DREAM_CRON"),
        ('EVIDENCE_DATA_DIR="D:\\bot\\new"', "backslashes"),
        ("EVIDENCE_GROUPS: 1", "EVIDENCE_GROUPS in .env"),
        ("EVIDENCE_GROUPS＝1", "EVIDENCE_GROUPS in .env"),
        ("set EVIDENCE_GROUPS=1", "EVIDENCE_GROUPS in .env"),
        ('\nEVIDENCE_LLM_API_KEY="hunter2', "EVIDENCE_LLM_API_KEY in .env"),
        ("EVIDENCE_LLM_API_KEY=hunter2", "EVIDENCE_LLM_BASE_URL is needed"),
        ("SUPERUSERS=1,2", "superusers"),
        ("PORT=eighty", "PORT"),
        ("LOCALSTORE_USE_CWD=maybe", "LOCALSTORE_USE_CWD"),
    ],
)
def test_a_bad_setting_is_named_in_one_line_without_any_secret(read, content, cause):
    with pytest.raises(SettingsError, match=cause) as raised:
        read(content)
    assert "\n" not in str(raised.value)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_a_file_that_nonebot_cannot_decode_is_refused(read, encoding):
    with pytest.raises(SettingsError, match="Save it as UTF-8"):
        read("# 配置文件\nEVIDENCE_GROUPS=1", encoding)


def test_a_misspelt_setting_gets_a_suggestion(read, caplog):
    read("EVIDENCE_GROUP=1")
    assert "EVIDENCE_GROUP is not a setting and has no effect. Did you mean EVIDENCE_GROUPS?" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        "",
        "LOCALSTORE_USE_CWD=true",
        "LOCALSTORE_USE_CWD=true\nLOCALSTORE_DATA_DIR=shared",
        'LOCALSTORE_DATA_DIR=shared\nLOCALSTORE_PLUGIN_DATA_DIR={"nonebot_plugin_evidence": "own"}',
    ],
)
def test_the_data_folder_is_the_one_that_localstore_gives_a_plugin_of_this_name(read, tmp_path, monkeypatch, content):
    for name in ("HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    ours = read(content).folder
    plugin = "import nonebot_plugin_localstore as store\nprint(store.get_plugin_data_dir())"
    (tmp_path / "nonebot_plugin_evidence.py").write_text(plugin, "utf-8")
    script = "import nonebot; nonebot.init(driver='~none', log_level='ERROR'); "
    script += "nonebot.require('nonebot_plugin_localstore'); nonebot.load_plugin('nonebot_plugin_evidence')"
    result = subprocess.run([sys.executable, "-X", "utf8", "-c", script], capture_output=True, encoding="utf-8")
    assert Path(result.stdout.splitlines()[-1]).resolve() == ours


def test_the_command_line_exits_with_one_line(tmp_path):
    result = evidence(tmp_path, "import", "any.json", EVIDENCE_WINDOW_HOURS="0")
    assert result.returncode == 1
    assert result.stderr.startswith("Error: Bad setting EVIDENCE_WINDOW_HOURS")
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("content", "name"), [("EVIDENCE_GROUPS=abc", "EVIDENCE_GROUPS"), ("SUPERUSERS=1,2", "superusers")]
)
def test_the_bot_does_not_start_on_a_bad_setting(tmp_path, content, name):
    (tmp_path / ".env").write_text(f"LOCALSTORE_USE_CWD=true\n{content}", "utf-8")
    command = [sys.executable, "-X", "utf8", Path(__file__).parents[1] / "bot.py"]
    result = subprocess.run(command, cwd=tmp_path, stdout=-1, stderr=subprocess.STDOUT, encoding="utf-8", timeout=120)
    assert result.returncode == 1
    assert name in "".join(result.stdout.splitlines()[-3:])
