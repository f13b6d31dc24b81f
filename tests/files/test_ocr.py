"""The real engine, on notices drawn here."""

import asyncio
import random

import psutil
import pytest
from PIL import ExifTags, Image, ImageFilter

from nonebot_plugin_evidence.files import ocr, ocr_worker
from nonebot_plugin_evidence.service.ops.doctor import examine

from .notices import draw_notice, encoded, notice_image, require_ocr

DEADLINE = "报名表请在10月15日前交给班长"


@pytest.fixture(scope="module", autouse=True)
def engine():
    require_ocr()
    yield
    asyncio.run(ocr.close())


@pytest.fixture
def read(tmp_path):
    async def read(content):
        path = tmp_path / f"通知 {hash(content)}"
        path.write_bytes(content)
        return await ocr.read_picture(path)

    return read


def engines():
    return [each for each in psutil.Process().children() if ocr_worker.__name__ in each.cmdline()]


def small(**style):
    return notice_image([DEADLINE], width=480, size=24, **style)


def exif_turned():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return encoded(small().rotate(90, expand=True), "JPEG", exif=exif)


async def test_a_wrapped_date_is_whole_and_a_table_row_is_one_line(read):
    lines = [
        "奖学金通知",
        "请各位同学把申请材料在今年10月15日前交到学院办公室",
        "科目\t日期\t教室",
        "高数\t1月8日\t302",
    ]
    text = await read(draw_notice(lines, width=545))
    assert text.splitlines() == [line.replace("\t", " | ") for line in lines]


@pytest.mark.parametrize(
    "draw",
    [
        pytest.param(lambda: encoded(small(ink="#ddd", paper="#111"), "JPEG"), id="dark"),
        pytest.param(lambda: encoded(small(paper=(0, 0, 0, 0))), id="black on nothing"),
        pytest.param(lambda: encoded(small(ink="white", paper=(255, 255, 255, 0)), "WEBP"), id="white on nothing"),
        pytest.param(lambda: encoded(small(), "GIF"), id="gif"),
        pytest.param(exif_turned, id="exif"),
        pytest.param(lambda: encoded(small().rotate(90, expand=True)), id="sideways"),
        pytest.param(lambda: encoded(small().rotate(180)), id="upside down"),
    ],
)
async def test_kinds_of_picture(read, draw):
    assert await read(draw()) == DEADLINE


async def test_a_long_screenshot_loses_and_repeats_no_line(read):
    lines = [f"第{number}组交表" for number in range(1, 41)]
    assert (await read(draw_notice(lines, width=320, size=32, spacing=2.1))).splitlines() == lines


async def test_a_picture_without_text_gives_none(read):
    blots = Image.frombytes("RGB", (40, 30), random.Random(1).randbytes(3600)).resize((480, 360))
    for picture in (blots, blots.filter(ImageFilter.FIND_EDGES), Image.new("RGB", (1, 1))):
        assert await read(encoded(picture)) == ""


@pytest.mark.parametrize(
    ("draw", "reason"),
    [
        (lambda: b"<html>expired</html>", "corrupt"),
        (lambda: encoded(small())[:900], "corrupt"),
        (lambda: encoded(Image.new("1", (6000, 6000)))[:200], "oversized"),  # Only the header, so nothing was decoded.
        (lambda: encoded(small(), "GIF", save_all=True, append_images=[small(ink="red")]), "animated"),
    ],
)
async def test_a_refusal_gives_its_reason(read, draw, reason):
    with pytest.raises(ocr.UnreadablePicture) as refusal:
        await read(draw())
    assert refusal.value.reason == reason


async def test_a_burst_shares_one_process_that_ends_when_idle(read, monkeypatch):
    assert await asyncio.gather(read(encoded(small())), read(encoded(small(ink="red")))) == [DEADLINE] * 2
    [process] = engines()
    assert process.nice() != psutil.Process().nice()
    monkeypatch.setattr(ocr, "IDLE_SECONDS", 0.01)
    await read(encoded(small()))
    await asyncio.to_thread(process.wait, 60)
    assert not engines()


@pytest.mark.parametrize(
    ("module", "limit", "reason"), [(ocr, "TIME_LIMIT", "timeout"), (ocr, "ALLOCATED_BYTES", "oversized")]
)
async def test_a_limit_ends_the_process(read, monkeypatch, module, limit, reason):
    await ocr.close()
    monkeypatch.setattr(module, limit, 0)
    with pytest.raises(ocr.UnreadablePicture) as refusal:
        await read(encoded(small()))
    assert (refusal.value.reason, engines()) == (reason, [])


async def test_reading_goes_on_after_a_crash(read):
    await ocr.close()
    reading = asyncio.create_task(read(encoded(small())))
    while not engines():  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    engines()[0].kill()
    with pytest.raises(ocr.UnreadablePicture, match="crashed"):
        await reading
    assert await read(encoded(small())) == DEADLINE


async def test_doctor_tries_the_engine(chat, monkeypatch, tmp_path, real_ocr_trial):
    async def verdict():
        return next(finding for finding in await examine(chat.workspace, chat.now) if finding.topic == "ocr")

    assert "read a sample" in (await verdict()).text
    (tmp_path / "cv2.py").write_text("raise ImportError(name='cv2')", "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    broken = await verdict()
    assert broken.level == "failed" and "cannot import cv2" in broken.text
