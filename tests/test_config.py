import os
import subprocess
import sys
from pathlib import Path

import pytest
from nonebot.config import Config

from nonebot_plugin_evidence.errors import SettingsError
from nonebot_plugin_evidence.fronts.config import open_workspace, read_config

from .support import evidence, evidence_process
from .warm import run_script

ENDPOINT = "EVIDENCE_LLM_BASE_URL=http://127.0.0.1:9/v1\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("EVIDENCE_", "LOCALSTORE_", "ONEBOT_", "ENVIRONMENT")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))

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
        ("EVIDENCE_MONTHLY_YUAN：10", "EVIDENCE_MONTHLY_YUAN in .env"),
        ("EVIDENCE_LLM_API_KEY=hunter2", "EVIDENCE_LLM_BASE_URL is needed"),
        ("ONEBOT_ACCESS_TOKEN＝hunter2", "ONEBOT_ACCESS_TOKEN in .env, line 1"),
        ("ONEBOT_ACCESS_TOKEN＝hunter2==", "ONEBOT_ACCESS_TOKEN in .env, line 1"),
        ("ONEBOT_ACCESS_TOKENhunter2", "ONEBOT_ACCESS_TOKEN in .env, line 1"),
        ("# 配置\n\nonebot_v11_secret：hunter2", "ONEBOT_SECRET in .env, line 3"),
        ("ONEBOT_ACCESS_TOKEN=“hunter2”", "plain quotes"),
        ("PORT=1\n\ufeffEVIDENCE_GROUPS=1", "EVIDENCE_GROUPS in .env, line 2"),
        ("ＥＶＩＤＥＮＣＥ_GROUPS=1", "EVIDENCE_GROUPS in .env"),
        ("$env:EVIDENCE_GROUPS=1", "EVIDENCE_GROUPS in .env"),
        ("ENVIRONMENT＝dev", "ENVIRONMENT in .env"),
        ('A="hunter2\nEVIDENCE_GROUPS=1\nB="b"', "EVIDENCE_GROUPS in .env, line 1: .*quote is not closed"),
        ("A='a\nONEBOT_V11_ACCESS_TOKEN=hunter2\nB=b'", "ONEBOT_ACCESS_TOKEN in .*swallows"),
        ("A=1 ONEBOT_ACCESS_TOKEN=hunter2", "a line of its own"),
        ("ONEBOT_ACCESS_TOKEN=\nhunter2", "on the same line"),
        ("EVIDENCE_GROUPS=[]", "names no group"),
        ("EVIDENCE_GROUPS=,", "names no group"),
        ("EVIDENCE_GROUPS=1\nevidence_groups=", "line 2: it is set twice"),
        ("EVIDENCE_IGNORE_USERS=1\nEVIDENCE_IGNORE_USERS=2", "set twice"),
        ("ONEBOT_ACCESS_TOKEN=hunter2\nONEBOT_V11_ACCESS_TOKEN=", "ends up empty"),
        ("ONEBOT_ACCESS_TOKEN=${NOT_SET_ANYWHERE}", "ends up empty"),
        ("EVIDENCE_GROUP=1", "EVIDENCE_GROUPS in .*misspelt"),
        ("EVIDENSE_GROUPS=1", "EVIDENCE_GROUPS in .*misspelt"),
        ("EVIDENCE_GROUP_IDS=1", "EVIDENCE_GROUPS in .*misspelt"),
        ("ONEBOT_TOKEN=hunter2", "ONEBOT_ACCESS_TOKEN in .*misspelt"),
        ("SUPERUSERS=1,2", "superusers"),
        ("PORT=eighty", "PORT"),
    ],
)
def test_a_bad_setting_is_named_in_one_line_without_any_secret(read, content, cause):
    with pytest.raises(SettingsError, match=cause) as raised:
        read(content)
    assert "\n" not in str(raised.value)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-le"])
def test_a_file_that_nonebot_cannot_decode_is_refused(read, encoding):
    with pytest.raises(SettingsError, match="Save it as UTF-8"):
        read("# 配置文件\nEVIDENCE_GROUPS=1", encoding)


@pytest.mark.parametrize(
    ("content", "name", "other", "cause"),
    [
        ("EVIDENCE_GROUPS=1", ".env.prod", "EVIDENCE_GROUPS=", "ends up empty"),
        ("", ".env.prod", "ONEBOT_SECRET: abc", "ONEBOT_SECRET in .env.prod"),
        ("ENVIRONMENT=prdo", ".env.prod", "EVIDENCE_GROUPS=1", "only .env, .env.prdo are read"),
        ("", ".env.txt", "EVIDENCE_GROUPS=1", "EVIDENCE_GROUPS in .env.txt"),
    ],
)
def test_a_protection_lost_between_files_is_named(read, tmp_path, content, name, other, cause):
    (tmp_path / name).write_text(other, "utf-8")
    with pytest.raises(SettingsError, match=cause):
        read(content)


def test_the_lines_of_other_plugins_are_their_own_business(read):
    others = "PROMPT='one\ntwo'\nBROKEN: 1\nBOT_ACCESS_TOKEN=a\nONEBOT_V12_ACCESS_TOKEN=b\nONEBOT_SELF_ID=1\nGROUPS=2\n"
    others += "API=https://example.com/?environment=prod&onebot_secret=1\nDSN=host=db environment=prod\nARGS='--ENVIRONMENT=dev'\n"
    assert read(f"{others}EVIDENCE_GROUPS=\nEVIDENCE_GROUPS=1\n# EVIDENCE_GROUPS=2").settings.groups == {"1"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            "EVIDENCE_WINDOW_HOUR=1",
            "EVIDENCE_WINDOW_HOUR is not a setting and has no effect. Did you mean EVIDENCE_WINDOW_HOURS?",
        ),
        ('\nEVIDENCE_LLM_API_KEY="hunter2', "EVIDENCE_LLM_API_KEY in .env, line 2"),
        ("EVIDENCE_TIMEZONE：UTC", "EVIDENCE_TIMEZONE in .env, line 1"),
    ],
)
def test_a_mistake_that_drops_no_protection_is_only_reported(read, tmp_path, caplog, content, cause):
    read(content)
    assert cause in caplog.text
    report = evidence(tmp_path, "doctor", EVIDENCE_DATA_DIR="data").stdout
    assert cause in " ".join(report.split()) and "hunter2" not in report


def test_in_a_container_loopback_addresses_lead_to_the_host(read):
    urls = "EVIDENCE_DATABASE_URL=mysql://a:localhost@localhost/b\nEVIDENCE_LLM_PROXY=http://localhost.example:1"
    settings = read(f"EVIDENCE_LOCALHOST=host.docker.internal\nEVIDENCE_LLM_MODEL=m\n{ENDPOINT}{urls}").settings
    assert settings.llm_base_url == "http://host.docker.internal:9/v1"
    assert settings.database_url.get_secret_value() == "mysql://a:localhost@host.docker.internal/b"
    assert settings.llm_proxy.get_secret_value() == "http://localhost.example:1"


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
    (tmp_path / ".env").write_text(content, "utf-8")
    # localstore reads its settings once a process.
    script = "from nonebot_plugin_evidence.fronts.config import *; print(open_workspace(read_config()).folder)"
    (printed,) = run_script(script, tmp_path).stdout.splitlines()
    ours = Path(printed)
    assert not ours.exists()
    plugin = "import nonebot_plugin_localstore as store\nprint(store.get_plugin_data_dir())"
    (tmp_path / "nonebot_plugin_evidence.py").write_text(plugin, "utf-8")
    script = "import nonebot; nonebot.init(driver='~none', log_level='ERROR'); "
    script += "nonebot.require('nonebot_plugin_localstore'); nonebot.load_plugin('nonebot_plugin_evidence')"
    result = subprocess.run([sys.executable, "-X", "utf8", "-c", script], capture_output=True, encoding="utf-8")
    assert Path(result.stdout.splitlines()[-1]).resolve() == ours


def test_the_command_line_exits_with_one_line(tmp_path):
    result = evidence_process(tmp_path, "import", "any.json", EVIDENCE_WINDOW_HOURS="0")
    assert result.returncode == 1
    assert result.stderr.startswith("Error: Bad setting EVIDENCE_WINDOW_HOURS")
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("EVIDENCE_GROUPS=[]", "EVIDENCE_GROUPS"),
        ("SUPERUSERS=1,2", "superusers"),
        ("LOCALSTORE_USE_CWD=maybe", "LOCALSTORE_USE_CWD"),
        ("ONEBOT_ACCESS_TOKEN＝abc", "ONEBOT_ACCESS_TOKEN"),
        ('A="a\nEVIDENCE_GROUPS=1\nB="b"', "EVIDENCE_GROUPS"),
    ],
)
def test_the_bot_does_not_start_on_a_bad_setting(tmp_path, content, name):
    (tmp_path / ".env").write_text(f"LOCALSTORE_USE_CWD=true\n{content}", "utf-8")
    result = run_script((Path(__file__).parents[1] / "bot.py").read_text("utf-8"), tmp_path)
    assert result.returncode == 1
    (line,) = result.stdout.splitlines()
    assert name in line
