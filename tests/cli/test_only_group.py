"""`--group` may be left out where there is one group, and `--version`."""

from importlib.metadata import version

from ..support import ANN, GROUP, SAMPLES, Chat, evidence

OTHER = "700000099"


def test_version(tmp_path):
    assert evidence(tmp_path, "--version").stdout == f"evidence {version('nonebot-plugin-evidence')}\n"


def test_the_only_group_needs_no_naming_and_several_are_listed(tmp_path, chat):
    Chat(chat.workspace, f"private-{ANN}").say(ANN, "我住在绵阳")
    assert "No group is recorded" in evidence(tmp_path, "profile").stderr
    chat.say(ANN, "我对花生过敏")
    assert "花生" in evidence(tmp_path, "search", "花生").stdout
    assert "empty" in evidence(tmp_path, "profile", "--group", "").stderr
    Chat(chat.workspace, OTHER).say(ANN, "我不喝咖啡")
    several = evidence(tmp_path, "profile")
    assert several.returncode == 1
    assert f"{GROUP}, {OTHER}." in several.stderr


def test_what_cannot_be_undone_does_not_guess_the_group(tmp_path, chat):
    said = chat.say(ANN, "我对花生过敏")
    for command in (["erase", "--yes"], ["import", SAMPLES / "exports" / "qq-desktop.txt"]):
        refused = evidence(tmp_path, *command)
        assert refused.returncode == 1
        assert "--group" in refused.stderr and GROUP in refused.stderr
    assert [record.id for record in chat.records()] == [said.id]
    assert GROUP in evidence(tmp_path, "erase", stdin="yes\n").stderr
    assert chat.records() == []
