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


def write_objects(path, content, page="", catalog="", more=(), pages=1):
    """A PDF whose pages all have this content, with Helvetica as /F. The objects in `more` are numbered from 5."""
    first = 5 + len(more)
    kids = " ".join(f"{first + number} 0 R" for number in range(pages))
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {pages} /MediaBox [0 0 144 108] >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        *more,
        *[f"<< /Type /Page /Parent 2 0 R /Resources << /Font << /F 3 0 R >> >> /Contents 4 0 R {page} >>"] * pages,
    ]
    text, table = "%PDF-1.7\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    size = len(objects) + 1
    path.write_text(
        f"{text}xref\n0 {size}\n{table}trailer << /Size {size} /Root 1 0 R >>\nstartxref\n{len(text)}\n%%EOF\n"
    )
    return path


def write_text_pdf(path, words="Rent is due on Friday", **options):
    return write_objects(path, f"BT /F 9 Tf 10 80 Td ({words}) Tj ET", **options)
