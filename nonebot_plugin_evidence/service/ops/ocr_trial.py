"""Try the local OCR engine on a picture whose text is known."""

from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageDraw

from ...files import ocr
from ...messages import say
from ...system.threads import in_thread

_TEXT = "Room 2468"  # Pillow's own font has no Chinese.


async def ocr_fault() -> str:
    """Empty if it works."""
    try:
        with TemporaryDirectory() as folder:
            path = Path(folder, "trial.png")
            await in_thread(_draw, path)
            return "" if "2468" in await ocr.read_picture(path) else say("it misread a sample")
    except ocr.UnreadablePicture as error:
        return error.fault or error.line.rstrip(".。")
    except OSError as error:
        return say("cannot write a temporary file: {error}", error=error)
    finally:
        await ocr.close()


def _draw(path: Path) -> None:
    picture = Image.new("RGB", (320, 96), "white")
    ImageDraw.Draw(picture).text((24, 24), _TEXT, "black", font_size=40)
    picture.save(path)
