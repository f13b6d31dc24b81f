"""The plugin store's check, and the first things that a new user runs."""

import json
import os
import subprocess
import sys

from ..support import evidence, evidence_process

STORE_CHECK = """
import json, sys, nonebot
nonebot.init(driver="~none")
meta = nonebot.load_plugin("nonebot_plugin_evidence").metadata
heavy = sorted({"PIL", "alembic", "httpx2", "jinja2", "numpy", "openai", "sqlalchemy"} & set(sys.modules))
print(json.dumps([meta.type, sorted(meta.supported_adapters), bool(meta.usage), meta.config.__name__, heavy]))
"""


def test_it_loads_with_no_settings_no_adapter_no_web_server_and_no_heavy_library(tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("EVIDENCE_")}
    done = subprocess.run(
        [sys.executable, "-c", STORE_CHECK],
        cwd=tmp_path,
        env=environment | {"LOCALSTORE_USE_CWD": "true"},
        capture_output=True,
        check=True,
    )
    assert json.loads(done.stdout.splitlines()[-1]) == [
        "application",
        ["~milky", "~onebot.v11"],
        True,
        "Settings",
        [],
    ]
    assert list(tmp_path.iterdir()) == []


def test_it_loads_under_a_driver_that_only_pretends_to_serve(tmp_path):
    fake = "from nonebot.drivers import none\nclass Driver(none.Driver):\n    server_app = asgi = None\n"
    (tmp_path / "fake.py").write_text(fake, "utf-8")
    command = [sys.executable, "-c", STORE_CHECK.replace("~none", "fake")]
    assert b'"application"' in subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"HOST": "0.0.0.0"})


def test_help_imports_nothing_heavy():
    code = "import sys, nonebot_plugin_evidence.fronts.cli; print(*{'nonebot', 'numpy', 'sqlalchemy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


def test_the_demo_prints_a_packet_a_reply_and_a_diff_and_keeps_nothing(tmp_path):
    done = evidence_process(tmp_path, "demo")
    assert done.returncode == 0, done.stderr
    assert "| 我对花生过敏，宫保鸡丁那种一口都不能碰 |" in done.stdout
    assert "【记忆整理】" in done.stdout
    assert "+# 山雀" in done.stdout
    assert (
        "【记忆问答】" in done.stdout
        and "白鹭：记得下周一前把接口文档补完" in done.stdout.partition("【记忆·回顾】")[2]
    )
    for hidden in ("Kite#2031pw", "13800138000", "辞职"):
        assert hidden not in done.stdout
    assert list(tmp_path.iterdir()) == []


def test_the_demo_uses_the_configured_endpoint(tmp_path, endpoint):
    endpoint.then(lambda call: [call.change("我对花生过敏", "花生过敏")])
    done = evidence(tmp_path, "demo", EVIDENCE_LLM_BASE_URL=endpoint.url, EVIDENCE_LLM_MODEL="mock")
    assert "+- #1 〔背景〕花生过敏\n" in done.stdout
