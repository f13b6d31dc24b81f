"""The memory ceiling, in real extraction processes."""

import asyncio
import sys
import tarfile

import psutil
import pytest

from nonebot_plugin_evidence.files import intake

from ..support import eventually
from . import bombs
from .bombs import BOMBS
from .documents import pdf

needs_system_limit = pytest.mark.skipif(sys.platform == "darwin", reason="macOS has only the bot's watch")


@pytest.fixture
def status(tmp_path):
    async def status_(name, content):
        (tmp_path / name).write_bytes(content)
        return (await intake.extract(tmp_path / name)).status

    return status_


@pytest.fixture
def replace_pdfium(tmp_path, monkeypatch):
    """Makes the PDF parser run other code, for the failures that no file causes at will."""
    monkeypatch.syspath_prepend(tmp_path)
    return lambda code: (tmp_path / "pypdfium2.py").write_text(code, "utf-8")


@pytest.fixture
def unwatched(monkeypatch):
    monkeypatch.setattr(intake, "RESIDENT_BYTES", 2**60)


@pytest.mark.parametrize("name", BOMBS)
async def test_a_bomb_is_oversized(status, name, monkeypatch):
    monkeypatch.setattr(intake, "RESIDENT_BYTES", 100_000_000)  # It fills sooner. The tests below have the real one.
    assert await status(name, BOMBS[name]()) == "oversized"


@needs_system_limit
@pytest.mark.parametrize("name", ["attributes.docx", "name.tar.bz2"])
async def test_a_refused_allocation_is_oversized_too(status, unwatched, name):
    assert await status(name, BOMBS[name]()) == "oversized"


@needs_system_limit
async def test_the_system_refuses_500_mb_without_the_watch(status, unwatched, replace_pdfium):
    replace_pdfium("held = b'x' * 480_000_000")
    assert await status("a.pdf", b"%PDF") == "oversized"


async def test_native_code_that_aborts_for_memory_is_oversized(status, replace_pdfium):
    replace_pdfium("import os, time; held = b'x' * 300_000_000; time.sleep(0.3); os.abort()")
    assert await status("a.pdf", b"%PDF") == "oversized"


async def test_large_files_that_fit_are_read(status):
    run = '<w:r><w:rPr><w:sz w:val="24"/></w:rPr><w:t>一段普通的文字</w:t></w:r>'
    report = bombs.paragraphs(b"", 0, (f"<w:p>{run * 10}</w:p>" * 6000).encode())
    assert await status("500-pages.docx", report) == "extracted"
    assert await status("long.xlsx", bombs.rows(b"", 0, b"<row><c><v>1</v></c></row>" * 200_000)) == "extracted"
    assert await status("1000-pages.pdf", pdf(*["a page"] * 1000)) == "extracted"
    assert await status("one-line.log", b"a" * 50 * 2**20) == "extracted"
    assert await status("files.tar.xz", bombs.tar_entries(tarfile.REGTYPE, 3)) == "listed"


async def test_two_parsers_run_at_once_and_the_rest_wait(tmp_path, status, replace_pdfium):
    replace_pdfium(
        "import os, pathlib, time\n"
        "folder = pathlib.Path(__file__).parent\n"
        "(folder / f'{os.getpid()}.pid').touch()\n"
        "while not (folder / 'go').exists(): time.sleep(0.01)\n"
    )
    all_done = asyncio.gather(*(status(f"{number}.pdf", b"%PDF") for number in range(4)))
    await eventually(lambda: len(list(tmp_path.glob("*.pid"))) >= 2)
    commands = [child.cmdline() for child in psutil.Process().children()]
    (tmp_path / "go").touch()
    assert sum(intake.parsers.__name__ in command for command in commands) == 2
    assert len(await all_done) == len(list(tmp_path.glob("*.pid"))) == 4


@pytest.mark.parametrize(
    ("failure", "logged"),
    [("raise SystemExit(text)", "exit code 1"), ("raise ImportError(text, name='lxml')", "cannot import lxml")],
)
async def test_the_log_of_a_failed_parser_quotes_nothing_from_the_file(status, replace_pdfium, caplog, failure, logged):
    replace_pdfium(f"text = open(__file__.replace('pypdfium2.py', 'salaries.pdf')).read(); print(text); {failure}")
    assert await status("salaries.pdf", b"Ann earns 9000") == "crashed"
    assert caplog.messages == [f"The pdf parser failed: {logged}."]
