"""PDFs for the tests."""

import pypdf
from PIL import Image


def write_pdf(path, pages, size=(160, 120)):
    """Each page is one flat colour, and has `size` at 200 dots an inch."""
    first, *rest = (Image.new("RGB", size, (40 * page % 256, 99, page % 256)) for page in range(pages))
    first.save(path, "PDF", save_all=True, append_images=rest, resolution=200)
    return path


def locked(path, password):
    writer = pypdf.PdfWriter(clone_from=path)
    writer.encrypt(password, "owner")
    writer.write(path)
    return path
