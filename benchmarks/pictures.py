"""Local OCR on drawn notices: characters, deadline dates, seconds and memory. It needs the ocr extra and a Chinese font.

The notices are drawn in one font and then spoilt, so real screenshots and photos, above all handwriting, will do worse.
"""

import argparse
import asyncio
import random
import re
import time
from collections.abc import Callable
from datetime import date, timedelta
from difflib import SequenceMatcher
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unicodedata import normalize

import psutil
from PIL import Image, ImageFilter

from nonebot_plugin_evidence.files import child, ocr
from tests.files.notices import encoded, notice_image

_TASKS = ("奖学金申请表", "实习鉴定材料", "医保缴费凭证", "毕业论文开题报告", "暑期留校承诺书", "团员评议表")
_PLACES = ("逸夫楼302室", "学院办公室", "图书馆一楼服务台", "辅导员邮箱", "行政楼B217")
_FILLERS = (
    "为做好本学期相关工作，经学院研究决定，现将有关事项通知如下，请各班班委及时转告全体同学。",
    "材料须用A4纸双面打印，一式两份，本人签字后方可提交，涂改无效。",
    "因病因事不能按时办理的同学，须提前向辅导员请假并说明原因，逾期视为自动放弃。",
    "评审结果将在学院网站公示3个工作日，如有异议请实名反映。",
    "本次共有名额12个，资助标准为每人每年3300元，分两学期发放。",
    "宿舍内严禁使用大功率电器，离开时请关好门窗、切断电源。",
)
_DATES = ("{0.month}月{0.day}日", "{0.year}年{0.month}月{0.day}日", "{0:%Y-%m-%d}", "{0.month}月{0.day}号")


def _photo(lines: list[str]) -> bytes:
    page = notice_image(lines, width=1500, size=38, ink="#333", paper="#d8d2c4").convert("RGB")
    page = page.rotate(4, Image.Resampling.BICUBIC, expand=True, fillcolor="#6b5236")
    desk = Image.new("RGB", (4000, 3000), "#6b5236")
    desk.paste(page.resize((page.width * 2, page.height * 2)), (400, 600))
    grain = Image.effect_noise(desk.size, 60).convert("RGB")
    return encoded(Image.blend(desk, grain, 0.15).filter(ImageFilter.GaussianBlur(2)), "JPEG")


def _long(lines: list[str]) -> bytes:
    page = notice_image(lines, width=1080, size=44)
    return encoded(page.crop((0, 0, 1080, max(page.height, 8000))), "JPEG")


STYLES: dict[str, Callable[[list[str]], bytes]] = {
    "phone": lambda lines: encoded(notice_image(lines, width=1080, size=44)),
    "dark mode": lambda lines: encoded(notice_image(lines, width=1170, size=48, ink="#bbb", paper="#191919"), "JPEG"),
    "desktop, small": lambda lines: encoded(notice_image(lines, width=1920, size=14)),
    "recompressed": lambda lines: encoded(notice_image(lines, width=420, size=15), "JPEG", quality=25),
    "poster": lambda lines: encoded(notice_image(lines, width=900, size=56, ink="gold", paper="#b01010"), "WEBP"),
    "transparent": lambda lines: encoded(notice_image(lines, paper=(0, 0, 0, 0))),
    "sideways": lambda lines: encoded(notice_image(lines).rotate(270, expand=True), "JPEG"),
    "table": lambda lines: encoded(notice_image(lines, width=1200, size=24), "GIF"),
    "photo": _photo,
    "long": _long,
}


def notice(style: str, chance: random.Random) -> tuple[list[str], str]:
    """Its lines, and the deadline as it is written."""
    day = date(2026, 1, 1) + timedelta(chance.randrange(365))
    deadline = f"{chance.choice(_DATES).format(day)} {chance.randrange(8, 23)}:{chance.choice(('00', '30'))}"
    task, place = chance.choice(_TASKS), chance.choice(_PLACES)
    body = chance.choices(_FILLERS, k=55) if style == "long" else chance.sample(_FILLERS, 3)
    if style == "table":
        rows = [f"{other}\t另行通知\t{chance.choice(_PLACES)}" for other in _TASKS if other != task]
        return ["材料提交安排", "材料\t截止时间\t地点", *rows, f"{task}\t{deadline}\t{place}"], deadline
    return [
        f"关于提交{task}的通知",
        *body,
        f"请各位同学将{task}于{deadline}前交到{place}。",
        "学生工作办公室",
    ], deadline


def _bare(text: str) -> str:
    """Line breaks stay, so a date that is split over two lines is a miss."""
    return re.sub(r"[ \t|]", "", normalize("NFKC", text))


def _errors(wanted: str, got: str) -> int:
    steps = SequenceMatcher(None, wanted, got, autojunk=False).get_opcodes()
    return sum(max(i2 - i1, j2 - j1) for kind, i1, i2, j1, j2 in steps if kind != "equal")


async def _timed(path: Path) -> tuple[str, float, int]:
    """The text, the seconds, and the most memory that the process held, sampled every 5 ms."""
    began, peak, reading = time.perf_counter(), 0, asyncio.create_task(ocr.read_picture(path))
    processes: list[psutil.Process] = []
    while not reading.done():
        if not any(process.is_running() for process in processes):
            processes = psutil.Process().children()
        peak = max(peak, sum(child.resident_bytes(process.pid) for process in processes))
        await asyncio.wait([reading], timeout=0.005)
    return reading.result(), time.perf_counter() - began, peak


def _report(name: str, results: list[tuple[int, int, bool, float, int]]) -> None:
    characters, errors, dates, seconds, peaks = zip(*results, strict=True)
    print(
        f"{name:<15} characters {1 - sum(errors) / sum(characters):7.2%} of {sum(characters):<6} "
        f"deadlines {sum(dates)}/{len(dates):<3} median {median(seconds):4.1f} s, "
        f"at most {max(seconds):4.1f} s and {max(peaks) / 1e6:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--each", type=int, default=3, help="notices in each style")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--misses", action="store_true", help="print the text of each notice whose deadline was missed")
    options = parser.parse_args()
    chance, results = random.Random(options.seed), []
    with TemporaryDirectory() as folder:
        path = Path(folder, "notice")
        for style, draw in STYLES.items():
            for _ in range(options.each):
                lines, deadline = notice(style, chance)
                path.write_bytes(draw(lines))
                text, seconds, peak = asyncio.run(_timed(path))
                wanted, is_dated = _bare("".join(lines)), _bare(deadline) in _bare(text)
                results.append((len(wanted), _errors(wanted, _bare(text).replace("\n", "")), is_dated, seconds, peak))
                if options.misses and not is_dated:
                    print(f"Wanted {deadline}:\n{text}")
            _report(style, results[-options.each :])
    _report("all", results)
    asyncio.run(ocr.close())


if __name__ == "__main__":
    main()
