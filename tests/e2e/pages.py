"""Drives tests/probes/page_probe.cpp, and reads its Markdown with an independent parser."""

import json
import re
import subprocess
from html.parser import HTMLParser
from types import SimpleNamespace

from markdown_it import MarkdownIt

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
BLOCKS = {"p", "pre", "ul", "ol", "li", "th", "td", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"}


def parse(build, kind, answers, *address):
    command = [build / "page_probe", kind, *address]
    done = subprocess.run(command, input=json.dumps(answers).encode(), stdout=subprocess.PIPE, check=True, timeout=60)
    pages = [SimpleNamespace(**json.loads(line)) for line in done.stdout.splitlines()]
    assert len(pages) == len(answers)
    return pages


class Rendered(HTMLParser):
    """What a reader sees. `blocks` has the path and the text of each block, and marks the starts of rows."""

    def __init__(self, markdown):
        super().__init__()
        self.html = RENDERER.render(markdown)
        self.tags, self.attributes, self.blocks, self.path, self.pending = set(), [], [], [], ""
        self.feed(self.html)
        self.close()
        self.end_block()
        self.text = " ".join(text for _, text in self.blocks)

    def end_block(self, even_empty=False):
        if self.pending.strip() or even_empty:
            self.blocks.append(("/".join(self.path), " ".join(self.pending.split())))
        self.pending = ""

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs
        if tag in BLOCKS:
            self.end_block()
            self.path.append(tag)
        elif tag == "tr":
            self.blocks.append(("tr", ""))

    def handle_endtag(self, tag):
        if self.path[-1:] == [tag]:
            self.end_block(even_empty=tag in ("th", "td"))
            self.path.pop()

    def handle_data(self, data):
        self.pending += data

    def handle_comment(self, data):
        self.end_block()
        self.blocks.append(("comment", data.strip()))


def table(head, *rows):
    """The blocks of a table."""
    blocks = [("tr", ""), *(("th", text) for text in head)]
    for row in rows:
        blocks += [("tr", ""), *(("td", text) for text in row)]
    return blocks


def marked_words(text):
    """The tests number their words, as in W12x, to follow them."""
    return set(re.findall(r"W\d+x", text))


def mutate(random, pieces, extras):
    """Drops, swaps and adds some pieces, and joins them."""
    pieces = list(pieces)
    for _ in range(random.randint(1, 6)):
        at, other = random.randrange(len(pieces)), random.randrange(len(pieces))
        match random.randrange(3):
            case 0:
                pieces[at] = ""
            case 1:
                pieces[at], pieces[other] = pieces[other], pieces[at]
            case 2:
                pieces.insert(at, random.choice(extras))
    return "".join(pieces)
