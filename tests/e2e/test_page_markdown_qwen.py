"""The Markdown that is made from Qwen3-VL's answers to "qwenvl markdown"."""

import re
from random import Random

import pytest
from pages import Rendered, marked_words, mutate, parse, table

ANSWER = r"""```markdown
# W1x

W2x **W3x** and $a_1 < b$, for $5 or $6.

<!-- Image (100, 200, 500, 1000) -->

- W4x
  - `W5x<int>`

<!-- Table (10, 20, 900, 400) -->
\begin{tabular}{|l|p{2cm}|r|}
\hline
\multirow{2}{*}{W6x} & \multicolumn{2}{c|}{\textbf{W7x }} \\ \cline{2-3}
 & W8x \& 5\% & $|x|$ \\[2pt]
\hline
[1] W9x & \begin{tabular}[c]{@{}l@{}}W10x\\ W11x\end{tabular} & - \\
\hline
\end{tabular}

```python
if W12x < 1: print("<b>")
```

$$
\frac{1}{2}
$$
```"""
HARMLESS = {"p", "br", "hr", "em", "strong", "s", "code", "pre", "ul", "ol", "li", "blockquote", "h1", "h2", "sup"}
HARMLESS |= {"table", "thead", "tbody", "tr", "th", "td"}


def test_a_page(build):
    (page,) = parse(build, "qwen", [ANSWER], "a b.png")
    rendered = Rendered(page.markdown)
    assert rendered.blocks == [
        ("h1", "W1x"),
        ("p", "W2x W3x and $a_1 < b$, for $5 or $6."),
        ("ul/li", "W4x"),
        ("ul/li/ul/li", "W5x<int>"),
        *table(["W6x", "W7x", "W7x"], ["W6x", "W8x & 5%", "$|x|$"], ["[1] W9x", "W10x W11x", "-"]),
        ("pre", 'if W12x < 1: print("<b>")'),
        ("p", r"$$\frac{1}{2}$$"),
    ]
    assert "<strong>W3x</strong>" in rendered.html and "<th><strong>W7x</strong></th>" in rendered.html
    assert rendered.attributes == [("src", "a%20b.png"), ("alt", ""), ("class", "language-python")]
    assert page.regions == [[0.1, 0.2, 0.5, 1]]
    prose = (
        'W1x W2x W3x and , for $5 or $6. W4x W5x<int> W6x W7x W8x & 5% [1] W9x W10x W11x - if W12x < 1: print("<b>")'
    )
    assert page.prose.split() == prose.split()


@pytest.mark.parametrize(
    ("answer", "blocks"),
    [
        ("<!-- Image (1, 2, 3, 4) -->\ntext", [("comment", "image"), ("p", "text")]),
        ("```markdown\na\n```\nb\n```\n```", [("p", "a"), ("pre", "b")]),
        ("a <b and c> d <!-- e -->", [("p", "a <b and c> d <!-- e -->")]),
        ("[a](b) ![c](d)", [("p", "[a](b) ![c](d)")]),
        ("|a|b|\n|-|-|\n|1<br>2|x<sup>3</sup>|", table(["a", "b"], ["12", "x3"])),
        ("\\begin{tabular}{ll}a & b \\\\ c\n\nafter", [*table(["a", "b"], ["c", ""]), ("p", "after")]),
        ("$$\n\\begin{tabular}{l}a\\end{tabular}\n$$", table(["a"])),
        ("```latex\n\\begin{tabular}{l}\\dag a_b\\end{tabular}\n```", table([r"\dag a_b"])),
        (r"\begin{tabular}{ll}a} & b\end{tabular}", [("pre", r"\begin{tabular}{ll}a} & b\end{tabular}")]),
        (
            "\\begin{table}[h]\n\\centering\n\\caption{c}\n\\begin{tabular}{l}\\toprule a\\end{tabular}\n\\end{table}",
            [("p", "c"), *table(["a"])],
        ),
    ],
)
def test_forms_of_answers(build, answer, blocks):
    assert Rendered(parse(build, "qwen", [answer])[0].markdown).blocks == blocks


def test_tags_keep_only_their_spans(build):
    (page,) = parse(build, "qwen", ["<TABLE border=1><tr><td onclick='f()' colspan=\"2\">a</td></tr></table>"])
    assert (page.markdown, page.prose) == ('<table><tr><td colspan="2">a</td></tr></table>', "a")


def test_nothing_becomes_live(build):
    pieces = ["<script>", "<img src=x>", "<a@b.test>", "[a]", "![a]", "(b)", ": b", "<", "img ", ">", "\\", "`", "``"]
    pieces += ["```", "~~~", "$", "$$", r"\(", r"\)", "\n", "\n", "\n\n", "\r", "    ", "- ", "> ", "|", "\n-|-\n", "&"]
    pieces += ["<table>", "</table>", "<br>", "<!-- Table (1, 2, 3, 4) -->", "<!-- Image (1, 2, 3, 4) -->", "<!--"]
    pieces += [r"\begin{tabular}{l}", r"\end{tabular}", r"\textless", r"\hline", "{", "}", r"\centering", "markdown"]
    random = Random(1)
    answers = ["".join(random.choices(pieces, k=random.randint(2, 16))) for _ in range(2000)]
    for answer, page in zip(answers, parse(build, "qwen", answers), strict=True):
        rendered = Rendered(page.markdown)
        assert rendered.tags <= HARMLESS, answer
        assert {key for key, _ in rendered.attributes} <= {"class"}, answer


def test_cut_off_and_malformed_answers_lose_no_word(build):
    random = Random(1)
    pieces = re.split(r"(\s)", ANSWER)
    extras = ["{", "}", "$", "$$", "&", r"\\", "\n\n", "\n```\n", "<!--", r"\end{tabular}", r"\begin{tabular}{l}"]
    answers = [ANSWER[:end] for end in range(len(ANSWER))] + [mutate(random, pieces, extras) for _ in range(300)]
    for answer, page in zip(answers, parse(build, "qwen", answers), strict=True):
        assert marked_words(Rendered(page.markdown).text) == marked_words(answer), answer


def test_loops_take_linear_time_and_space(build):
    count = 50_000
    loops = [r"\(", "\\[\n", "$a ", "<td a='", "<!--", "` ``", "```md\n", r"\begin{tabular}{l}", "\\caption{\n", " "]
    rows = [r"\multicolumn{999999}{c}{a}&", r"\textbf{", "a&" * 20 + r"\\", r"\cline{", r"\rule["]
    answers = ["a\n" + loop * count + "a" for loop in loops] + [
        r"\begin{tabular}{l}" + row * (count // 10) for row in rows
    ]
    answers.append(r"\begin{tabular}{l}" + "a&" * count + r"a\\" * count)
    for answer, page in zip(answers, parse(build, "qwen", answers), strict=True):
        assert len(page.markdown) < 70 * len(answer)
