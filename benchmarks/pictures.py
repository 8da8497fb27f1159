"""What the engines are shown."""

from pathlib import Path

from PIL import Image, ImageDraw
from processes import made
from work import ROOT, Work


def page_of(folder: Path, width: int, height: int) -> Path:
    def draw(path: Path) -> None:
        page = Image.new("RGB", (width, height), "white")
        for top in range(60, height - 60, 32):
            ImageDraw.Draw(page).text((60, top), Work("line", words=top % 7 + 18).text, "black", font_size=22)
        page.save(path)

    return made(folder / f"page-{width}x{height}.png", draw)


def photo_of(folder: Path, number: int) -> Path:
    """The example photo, turned by so many degrees that no cache knows it."""
    photo = Image.open(ROOT / "examples/house.jpg")
    return made(folder / f"photo-{number}.png", lambda path: photo.rotate(number).save(path))
