"""Uploads through a real bot."""

import threading

import pytest

from nonebot_plugin_evidence.files.upload_store import EXTRACTED, PENDING, SUMMARY
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.settings import Settings

from ..gateways import GATEWAYS, IMPATIENT, File, FileHost, Lagrange, LagrangeStrings, LLOneBot, NapCat, Served
from ..loopback import running_bot
from ..support import ANN, BOB, eventually, files_holding
from . import documents
from .bombs import BOMBS

LIMIT = 2_000_000


def started(folder, host, **variables):
    return running_bot(
        folder,
        {"EVIDENCE_FILE_PRIVATE_HOSTS": host.address, "EVIDENCE_FILE_MAX_BYTES": str(LIMIT), **variables},
        IMPATIENT,
    )


def view(bot, number):
    return Workspace(Settings(), bot.data).group(str(number))


@pytest.fixture(scope="module")
def bot(tmp_path_factory, host):
    with started(tmp_path_factory.mktemp("bot"), host) as running:
        yield running
    assert "Traceback" not in running.log.read_text("utf-8")


@pytest.fixture
def group(bot, group_number):
    return view(bot, group_number)


@pytest.fixture
def file(host):
    return lambda name, content: File(name, len(content), host.link(Served(content)))


async def settled(group, uploads=1):
    """The entries by name, once both reports of each upload are stored and nothing is pending."""

    def check():
        reports = [record for record in Window().read(group.journal) if record.file]
        entries = len(reports) >= 2 * uploads and not group.files.catch_up() and list(group.files.entries())
        return entries and {entry.name: entry for entry in entries}

    return await eventually(check, 90)


def kinds(group):
    return [record.kind for record in Window().read(group.journal)]


@pytest.mark.parametrize("notice_first", [False, True])
@pytest.mark.parametrize("kind", [*GATEWAYS, LagrangeStrings])
async def test_two_reports_are_one_file_and_a_recall_removes_it(bot, group, host, kind, notice_first):
    gateway, served = kind(), Served(f"机密内容 {group.id}".encode())
    async with gateway.connected(bot) as peer:
        upload = File("周报,[1].txt", len(served.body), host.link(served))
        post = await gateway.upload(int(group.id), ANN, upload, notice_first)
        (entry,) = (await settled(group)).values()
        assert (entry.name, entry.status, entry.user, entry.reports) == ("周报,[1].txt", "extracted", ANN, [])
        assert group.files.original(entry).read_bytes() == served.body
        assert "机密内容" in group.files.text(entry, EXTRACTED)
        assert "机密内容" in group.files.text(entry, SUMMARY)
        assert (kinds(group), served.requests) == (["file", "echo"], 1)
        assert "get_file" not in dict(peer.calls)
        await gateway.recall(post)
        await eventually(lambda: not group.files.entry(entry.record))
    assert not files_holding(group.files.folder, "机密内容")


async def test_a_late_second_report_revives_an_upload_that_had_no_link(bot, group, file):
    async with (gateway := NapCat()).connected(bot):
        await gateway.announce(post := gateway.post(int(group.id), ANN, file("a.bin", b"late")))
        await eventually(lambda: [entry for entry in group.files.entries() if entry.status == "expired"])
        await gateway.deliver(post)
        assert group.files.original((await settled(group))["a.bin"]).read_bytes() == b"late"


async def test_a_size_that_comes_after_the_download_is_still_checked(bot, group, host):
    async with (gateway := Lagrange()).connected(bot):
        post = await gateway.say(int(group.id), ANN, File("a.bin", 99, host.link(Served(b"an earlier file"))))
        await eventually(lambda: [entry for entry in group.files.entries() if entry.folder])
        await gateway.announce(post)
        entry = (await settled(group))["a.bin"]
    assert (entry.status, entry.size, entry.folder) == ("mismatch", 99, "")
    assert not files_holding(group.files.folder, "an earlier file")


async def test_a_recall_that_comes_between_the_reports_removes_the_file(bot, group, file):
    async with (gateway := LLOneBot()).connected(bot):
        await gateway.announce(post := gateway.post(int(group.id), ANN, file("a.bin", b"regretted")))
        (entry,) = await eventually(lambda: [entry for entry in group.files.entries() if entry.folder])
        message = gateway.event(post)
        await gateway.recall(post)
        await eventually(lambda: "recall" in kinds(group))
        await gateway.peer.emit(message)
        await eventually(lambda: not group.files.entry(entry.record))
    assert not files_holding(group.files.folder, "regretted")


async def test_chat_is_recorded_during_a_download_and_a_recall_ends_it(bot, group, host, file):
    served = Served(b"regretted " * 100, gate=threading.Event())
    async with (gateway := LLOneBot()).connected(bot):
        post = await gateway.upload(int(group.id), ANN, File("a.txt", 1000, host.link(served)))
        await eventually(lambda: served.requests)
        await gateway.say(int(group.id), BOB, "还在下载吗")
        await eventually(lambda: "message" in kinds(group))
        (entry,) = group.files.entries()
        await gateway.recall(post)
        await eventually(lambda: not group.files.entry(entry.record))
        served.gate.set()
        await gateway.upload(int(group.id), BOB, file("b.txt", b"next"))
        assert set(await settled(group, 2)) == {"b.txt"}
    assert not files_holding(group.files.folder, "regretted")


async def test_every_upload_keeps_its_metadata_and_a_status(bot, group, host, file, tmp_path):
    (secret := tmp_path / "secret.txt").write_bytes(b"the operator's own")
    huge, private = Served(b"x"), Served(b"x")
    with FileHost() as unlisted:
        expected = [
            (file("a.pdf", documents.pdf("Gateway moved")), "extracted"),
            (file("a.docx", documents.word("周报", "正文")), "extracted"),
            (file("a.pptx", documents.slides("周报", "正文")), "extracted"),
            (file("a.xlsx", documents.xlsx([["周报"]])), "extracted"),
            (file("a.xls", documents.xls([["周报"]])), "extracted"),
            (file("a.zip", documents.zipped({"a": b"b"})), "listed"),
            (File("moved.csv", 3, host.redirect(host.link(Served(b"a,b")))), "extracted"),
            (file("a.exe", b"MZ"), "unsupported"),
            (file("locked.pdf", documents.pdf("text", password="1")), "encrypted"),
            (file("scan.pdf", documents.scan()), "scanned"),
            (file("bad.docx", b"not a document"), "corrupt"),
            (File("huge.txt", LIMIT + 1, host.link(huge)), "oversized"),
            (File("gone.txt", 5, host.link(Served(status=404))), "expired"),
            (File("down.txt", 5, host.link(Served(status=502))), "unreachable"),
            (File("other.txt", 5, host.link(Served(b"an earlier file"))), "mismatch"),
            (File("inside.txt", 1, host.redirect(unlisted.link(private))), "refused"),
            (File("path.txt", 18, str(secret)), "refused"),
            (File("uri.txt", 18, secret.as_uri()), "refused"),
        ]
        async with (gateway := LLOneBot()).connected(bot):
            for upload, _ in expected:
                await gateway.upload(int(group.id), ANN, upload)
            entries = await settled(group, len(expected))
    assert {name: (entry.size, entry.status) for name, entry in entries.items()} == {
        upload.name: (upload.size, status) for upload, status in expected
    }
    assert huge.requests == private.requests == 0
    assert not files_holding(group.folder, "the operator's own") + files_holding(group.folder, "an earlier file")


async def test_bombs_sent_together_are_oversized_and_the_next_file_is_read(bot, group, file):
    names = ["empty-paragraphs.docx", "huge-cell.xlsx", "attributes.pptx", "stream.pdf"]
    uploads = [*(file(name, BOMBS[name]()) for name in names), file("a.docx", documents.word("周报", "正文"))]
    async with (gateway := NapCat()).connected(bot):
        for upload in uploads:
            await gateway.upload(int(group.id), ANN, upload)
        entries = await settled(group, len(uploads))
    assert [entries[upload.name].status for upload in uploads] == ["oversized"] * 4 + ["extracted"]
    assert all(group.files.original(entry).exists() for entry in entries.values())


async def test_hostile_names_stay_inside_their_folders(bot, group, file):
    names = ["../../x", "..\\x", "/x", "C:\\x", "CON", "nul.bin", "长" * 300, "..", "a\0b", "a\nb", "summary.md"]
    async with (gateway := NapCat()).connected(bot):
        for number, name in enumerate(names):
            await gateway.upload(int(group.id), ANN, file(name, b"content %d" % number))
        entries = await settled(group, len(names))
    originals = [group.files.original(entries[name]) for name in names]
    assert [path.read_bytes() for path in originals] == [b"content %d" % number for number in range(len(names))]
    assert {path.parent.parent for path in originals} == {group.files.folder}
    assert group.files.text(entries["summary.md"], SUMMARY).startswith("# 文件摘要")


async def test_one_content_is_stored_once_and_one_name_may_have_two_contents(bot, group, file):
    async with (gateway := NapCat()).connected(bot):
        for user, name, content in ((ANN, "a.bin", b"first"), (BOB, "b.bin", b"first"), (ANN, "a.bin", b"second!")):
            await gateway.upload(int(group.id), user, file(name, content))
        await settled(group, 3)
    assert len(list(group.files.entries())) == 3
    await eventually(lambda: not any(group.files.folder.glob("incoming/*")))
    assert len(files_holding(group.files.folder, "first")) == len(files_holding(group.files.folder, "second!")) == 1


async def test_downloads_resume_after_a_kill_and_the_quota_holds(tmp_path, host, file):
    gateways = {number: kind() for number, kind in enumerate(GATEWAYS, 700_000_001)}
    gate = threading.Event()
    with started(tmp_path, host) as bot:
        for number, gateway in gateways.items():
            async with gateway.connected(bot):
                served = Served(b"%d" % number * 10, gate=gate)
                await gateway.upload(number, ANN, File("a.bin", 90, host.link(served)), ago=900)
                # Enough chat that a backfill's first page no longer holds the upload.
                for line in range(110):
                    await gateway.say(number, BOB, f"第 {line} 句", ago=800 - line)
                await eventually(lambda number=number: len(kinds(view(bot, number))) == 112)
        bot.process.kill()
    assert {entry.status for number in gateways for entry in view(bot, number).files.entries()} == {PENDING}
    gate.set()
    originals = []
    with started(tmp_path, host, EVIDENCE_FILE_QUOTA_BYTES="200") as bot:
        for number, gateway in gateways.items():
            gateway.restart()
            async with gateway.connected(bot):
                group = view(bot, number)
                entry = (await settled(group))["a.bin"]
                assert entry.status == "unsupported"
                originals.append(group.files.folder / entry.folder / "a.bin")
        await eventually(lambda: sum(path.exists() for path in originals) == 2)
    assert all(path.with_name(SUMMARY).exists() for path in originals)
