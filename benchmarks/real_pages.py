"""Pages of real PDFs from Debian's packages, and a measure of how well they are read that shares no code with ours."""

import gzip
import html
import re
import subprocess
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pypdf
from processes import call, made

# A package, a PDF in it, and its pages. The first page named of the first five is also timed.
DOCUMENTS = [
    ("r-cran-sandwich", "sandwich-CL.pdf", [22, 1, 5, 23]),
    ("r-cran-rcpp", "Rcpp-introduction.pdf", [1, 2, 3, 4]),
    ("r-cran-sandwich", "sandwich.pdf", [3, 2, 4, 9]),
    ("libtasn1-doc", "libtasn1.pdf", [5, 4, 8, 28]),
    ("shared-mime-info", "shared-mime-info-spec.pdf", [2, 1, 5, 6]),
    ("r-cran-zoo", "zoo.pdf", [1, 2, 9, 20]),
    ("r-cran-rcpp", "Rcpp-sugar.pdf", [1, 2]),
    ("r-cran-mvtnorm", "MVT_Rnews.pdf", [1, 2]),
    ("r-cran-xtable", "xtableGallery.pdf", [2, 4]),
    ("bzip2-doc", "manual.pdf", [6, 8]),
]


def words_of(text: str) -> Counter[str]:
    """Runs of letters and digits. Tags, comments and the commands of LaTeX are not words."""
    text = re.sub(r"<!--.*?-->|</?[a-z_0-9]+>|<_[^>]*_>|\\[a-zA-Z]+", " ", text)
    return Counter(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", html.unescape(text)).casefold()))


@dataclass(frozen=True)
class Page:
    pdf: Path
    number: int

    @property
    def layer(self) -> str:
        """As poppler reads it. foveal's own check uses PDFium."""
        number = str(self.number)
        return subprocess.check_output(["pdftotext", "-f", number, "-l", number, self.pdf, "-"], text=True)

    @property
    def is_prose(self) -> bool:
        """Whether four in five of its words are two or more letters."""
        words = words_of(self.layer)
        return sum(count for word, count in words.items() if word.isalpha() and len(word) > 1) >= 0.8 * words.total()

    def score(self, text: str) -> tuple[float, float]:
        """The F1 of the text's words against the layer's, and the share of them that the layer has."""
        found, wanted = words_of(text), words_of(self.layer)
        shared = (found & wanted).total()
        return 2 * shared / (found.total() + wanted.total()), shared / max(1, found.total())


def fetch_pages(folder: Path) -> list[list[Page]]:
    """Those of each document."""

    def unpack(out: Path) -> None:
        out.mkdir(exist_ok=True)
        call("apt-get", "download", *{package for package, _, _ in DOCUMENTS}, cwd=out)
        for package in out.glob("*.deb"):
            call("dpkg-deb", "--extract", package, out)
        for packed in out.rglob("*.pdf.gz"):
            packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))

    root = made(folder / "packages", unpack)
    return [[Page(next(root.rglob(name)), number) for number in numbers] for _, name, numbers in DOCUMENTS]


def join_pages(pages: list[Page], out: Path) -> Path:
    writer = pypdf.PdfWriter()
    for page in pages:
        writer.add_page(pypdf.PdfReader(page.pdf).pages[page.number - 1])
    writer.write(out)
    return out
