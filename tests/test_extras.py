"""The advice for a missing extra fits the installation."""

import pytest

from nonebot_plugin_evidence.system.extras import command_for


@pytest.mark.parametrize(
    ("description", "package_in", "command"),
    [
        ("home = /usr/bin\nuv = 0.14.0\n", ".", "uv sync --inexact --extra ocr"),
        ("home = /usr/bin\nuv = 0.14.0\n", ".venv/site-packages", 'uv pip install "nonebot-plugin-evidence[ocr]"'),
        ("home = /usr/bin\n", ".", 'pip install "nonebot-plugin-evidence[ocr]"'),
        (None, ".", 'pip install "nonebot-plugin-evidence[ocr]"'),
    ],
)
def test_the_command_fits_the_environment(tmp_path, description, package_in, command):
    environment = tmp_path / ".venv"
    environment.mkdir()
    if description:
        (environment / "pyvenv.cfg").write_text(description, "utf-8")
    assert command_for("ocr", environment, tmp_path / package_in) == command
