"""Keeps settings, commands, `.env.example` and the manual in step."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from nonebot_plugin_evidence.fronts.cli import app
from nonebot_plugin_evidence.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "training" / "README.md"]
SETTINGS = {f"EVIDENCE_{name.upper()}" for name in Settings.model_fields}
COMMANDS = get_command(app.app_for(app.COMMANDS)).commands


def read(name):
    return (ROOT / name).read_text("utf-8")


def settings_in(text):
    return set(re.findall(r"EVIDENCE_(?!TEST_)[A-Z_]+[A-Z]\b", text))


def test_every_setting_is_listed():
    assert settings_in(read("docs/configuration.md")) == SETTINGS
    assert settings_in(read(".env.example")) < SETTINGS


def test_nothing_names_a_setting_that_does_not_exist():
    files = [*PAGES, *ROOT.glob("nonebot_plugin_evidence/**/*.py"), *ROOT.glob("nonebot_plugin_evidence/**/*.html")]
    assert {name for path in files for name in settings_in(path.read_text("utf-8"))} <= SETTINGS


def test_the_stated_defaults_are_the_defaults():
    rows = re.findall(r"^\| `(EVIDENCE_\w+)` \| `(.+?)` \|", read("docs/configuration.md"), re.MULTILINE)
    stated = {key.lower(): value for key, value in rows}
    assert len(stated) > 20
    assert Settings(**stated).model_dump() == Settings().model_dump()


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_described(name):
    page = read("docs/tools.md").replace("WINDOW", "--hours --since --until --all --file")
    (line,) = re.findall(rf"^\| `evidence {name}[ `].*", page, re.MULTILINE)
    options = {option for parameter in COMMANDS[name].params for option in parameter.opts if option.startswith("--")}
    assert options == set(re.findall(r"--[a-z-]+", line.split("` |")[0]))


def test_no_page_names_a_command_that_does_not_exist():
    named = {
        word
        for path in PAGES
        for word in re.findall(r"(?:`|run |^)evidence ([a-z][a-z-]+)", path.read_text("utf-8"), re.MULTILINE)
    }
    assert named <= set(COMMANDS)


@pytest.mark.parametrize("page", ["docs/commands.md", "README.zh-CN.md"])
def test_every_chat_command_is_described(page):
    from nonebot_plugin_evidence.fronts.chat.table import ACTIONS, spelled

    for action in ACTIONS.values():
        if action.about and not action.pattern:
            forms = [spelled(f"§{action.name}", "/", chinese) for chinese in (False, True)]
            assert any(form in read(page) for form in [*forms, f"/{action.name.split()[0]} {forms[1].split()[-1]}"])


def test_links_lead_somewhere():
    links = [(path, link) for path in PAGES for link in re.findall(r"\]\((?!http|#)([^)#]+)", path.read_text("utf-8"))]
    assert links
    assert [(path.name, link) for path, link in links if not (path.parent / link).exists()] == []


def anchors_of(path):
    headings = re.findall(r"^#+ (.+)", path.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_to_a_heading():
    links = [
        (path.parent / page if page else path, anchor)
        for path in PAGES
        for page, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)\)", path.read_text("utf-8"))
    ]
    assert links
    assert [(page.name, anchor) for page, anchor in links if anchor not in anchors_of(page)] == []
