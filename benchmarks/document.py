"""The generated parts of docs/performance.md."""

import re
from collections.abc import Iterable, Sequence

from work import ROOT

PAGE = ROOT / "docs/performance.md"


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def replace_section(name: str, *paragraphs: str) -> None:
    """Prints the paragraphs, and puts them between the page's two comments of this name."""
    text = "\n\n".join(paragraphs)
    print(text)
    marker = f"<!-- {name} -->"
    PAGE.write_text(
        re.sub(f"{marker}.*{marker}", lambda _: f"{marker}\n{text}\n{marker}", PAGE.read_text(), flags=re.S)
    )


def bar_chart(groups: dict[str, dict[str, float]]) -> str:
    """An SVG of seconds, with a scale for each group."""
    shapes, y = [], 6
    for title, bars in groups.items():
        y += 24
        shapes.append(f'<text x="12" y="{y}" font-weight="bold">{title}</text>')
        for name, seconds in sorted(bars.items(), key=lambda bar: bar[1]):
            y += 22
            width = round(440 * seconds / max(bars.values()))
            colour = "#1f6feb" if name.startswith("foveal") else "#9aa4af"
            shapes.append(f'<text x="180" y="{y}" text-anchor="end">{name}</text>')
            shapes.append(f'<rect x="190" y="{y - 13}" width="{width}" height="16" fill="{colour}"/>')
            shapes.append(f'<text x="{196 + width}" y="{y}">{seconds:.1f} s</text>')
        y += 10
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{y + 6}" font-family="sans-serif" font-size="13">'
    )
    return "\n".join([start, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
