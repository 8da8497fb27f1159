"""The Markdown that is made from DocTags, against docling-core's."""

import re
from random import Random
from urllib.parse import unquote

import pytest
from pages import Rendered, marked_words, mutate, parse, table
from random_doctags import LOC, Writer, element

NESTED = (
    f"<ordered_list><list_item>{LOC}W1x<unordered_list>{element('list_item', 'W2x')}</unordered_list></list_item>"
    f"{element('list_item', 'W3x')}<ordered_list>{element('list_item', 'W4x')}</ordered_list></ordered_list>"
)
INLINE = element("inline", "<text>W5x</text><code><_C_>W6x<T></code><text>, W7x</text><formula>a<b</formula>")
FIELDS = element(
    "key_value_region", element("value_1", "W9x"), element("key_0", "W8x<link_1>"), element("value_2", "W10x")
)
INDEX = element("document_index", "<fcel>W11x<fcel>1<nl><fcel>W12x<fcel>5<nl>")


def docling_markdown(doctags):
    from docling_core.transforms.serializer.markdown import MarkdownDocSerializer, MarkdownParams
    from docling_core.types.doc.document import DoclingDocument, DocTagsDocument

    document = DoclingDocument.load_from_doctags(DocTagsDocument.from_doctags_and_image_pairs([doctags], None))
    # A picture's class is not on the page.
    params = MarkdownParams(include_picture_classification=False)
    return MarkdownDocSerializer(doc=document, params=params).serialize().text


def test_pages_read_as_docling_cores_do(build):
    answers = [Writer(Random(seed)).page() for seed in range(100)]
    answers.append(
        element("section_header_level_1", "2. Two\nlines")
        + element("text", "One line\nand another\n\nA paragraph$^{1}$")
        + element("formula", r"\sum _ { i } x _ { i } \leq \frac { 1 } { 2 }")
        + element("otsl", "<ched>a<nl><fcel>longer<fcel>row<nl><fcel>short<nl>")
    )
    for answer, page in zip(answers, parse(build, "doctags", answers), strict=True):
        assert Rendered(page.markdown).blocks == Rendered(docling_markdown(answer)).blocks, answer


@pytest.mark.parametrize(
    ("answer", "blocks"),
    [
        (NESTED, [("ol/li", "W1x"), ("ol/li/ul/li", "W2x"), ("ol/li", "W3x"), ("ol/li/ol/li", "W4x")]),
        (INLINE, [("p", "W5x W6x<T>, W7x $a< b$")]),
        (FIELDS, [("p", "W8x: W9x"), ("p", "W10x")]),
        (element("text", "a <formula>x</formula> b"), [("p", "a $x$ b")]),
        (INDEX, table(["W11x", "1"], ["W12x", "5"])),
        (element("form", element("text", "a"), "b", element("paragraph", "c")), [("p", text) for text in "abc"]),
        (
            element("code", "<_HTML_><title>a</title>", element("caption", "b")),
            [("pre", "<title>a</title>"), ("p", "b")],
        ),
        (element("picture", "<chart>", "<smiles>C=O</smiles>"), [("comment", "image"), ("p", "C=O")]),
        (element("otsl", "<fcel><fcel>a<nl><fcel>b<lcel>c<nl>d"), table(["", "a"], ["b", "c"], ["d", ""])),
        (f"<text>{LOC}a<title>{LOC}b</text>c<text><loc_1", [("p", "a"), ("h1", "b"), ("p", "c")]),
    ],
)
def test_what_docling_core_drops_is_kept(build, answer, blocks):
    assert Rendered(parse(build, "doctags", [answer])[0].markdown).blocks == blocks


def test_text_stays_text(build):
    texts = [
        *[
            "a <b and c> d",
            "vector<int>",
            "the <form>x</form> tag",
            "<script>alert(1)</script>",
            "<!-- a -->",
            "&lt;",
        ],
        *["[a](b)", "![a](b)", "[a]: b", "<http://a.test>", r"\<b>", r"a\|b \* c", "*a* _b_ `c` ~~d~~", "a\\"],
        *["# a", "a #", "- a", "+ a", "1. a", "2) a", "> a", "---", "```", "~~~", "a\n===", "a|b\n-|-", "a\n\n    b"],
    ]
    for name, path, start in [
        ("text", "p", ""),
        ("title", "h1", ""),
        ("list_item", "ul/li", ""),
        ("otsl", "th", "<fcel>"),
    ]:
        pages = parse(build, "doctags", [element(name, start, text) for text in texts])
        for text, page in zip(texts, pages, strict=True):
            rendered = Rendered(page.markdown)
            assert rendered.text.split() == page.prose.split() == text.split()
            assert {where for where, _ in rendered.blocks} - {"tr"} == {path}
            assert not rendered.attributes
    formulas = [element("formula", text) for text in texts] + [element("inline", element("code", t)) for t in texts]
    for page in parse(build, "doctags", formulas):
        assert Rendered(page.markdown).tags <= {"p", "em", "code", "s"}


def test_bare_addresses_are_not_linked(build):
    for kind in ["doctags", "qwen"]:
        (page,) = parse(build, kind, ["https://a.test www.b.test"])
        assert (page.markdown, page.prose) == (r"https\://a.test www\.b.test", "https://a.test www.b.test")


def test_prose_has_running_heads_but_no_formulas(build):
    answer = element("page_header", "Head") + element("title", "a_b") + element("formula", "x") + INLINE
    (page,) = parse(build, "doctags", [answer + element("otsl", "<fcel>wide<lcel><nl>") + element("page_footer", "7")])
    assert page.prose == "Head\na_b\nW5x W6x<T>, W7x\nwide\n7"
    assert "Head" not in page.markdown


def test_pictures_link_to_any_file(build):
    name = "my (1) files/a:b <é> #?%20\\.png"
    answers = [element("picture", element("caption", "a")), "<picture><loc_900><loc_5><loc_50><loc_0>", "<picture>"]
    first, inverted, unplaced = parse(build, "doctags", answers, name)
    assert [unquote(value) for key, value in Rendered(first.markdown).attributes if key == "src"] == [name]
    assert (first.regions, inverted.regions, unplaced.regions) == ([[0.02, 0.04, 0.5, 1]], [[0.1, 0, 1, 0.01]], [])
    assert unplaced.markdown == parse(build, "doctags", answers[1:], "")[0].markdown == "<!-- image -->"


def test_cut_off_and_malformed_answers_lose_no_word(build):
    random = Random(1)
    writer = Writer(random, first=20)
    whole = NESTED + INLINE + FIELDS + INDEX + "".join(writer.block() for _ in range(12))
    whole = re.sub("page_header|page_footer", "text", whole).replace(LOC, "<loc_1>")
    pieces = re.split("(<[^<> ]+>)", whole)
    answers = [whole[:end] for end in range(len(whole))] + [mutate(random, pieces, pieces[1::2]) for _ in range(300)]
    pages = parse(build, "doctags", answers)
    for answer, page in zip(answers, pages, strict=True):
        assert marked_words(page.markdown) == marked_words(answer), answer
    for answer, page in list(zip(answers, pages, strict=True))[::10]:
        assert marked_words(Rendered(page.markdown).text) == marked_words(answer), answer
    assert not any("loc" in page.markdown for page in pages)


def test_loops_take_linear_time_and_space(build):
    count = 100_000
    loops = ["<unordered_list><list_item>a", "<group>", "<inline><text>a", "<", "<key_1><link_2>", "<chart>a"]
    answers = [loop * (count // 10) for loop in loops] + [
        "<otsl><fcel>" + "long " * 2000 + "<lcel>" * count,
        "<otsl>" + "<fcel>a" * count + "<nl><ucel>" * count,
    ]
    for answer, page in zip(answers, parse(build, "doctags", answers), strict=True):
        assert len(page.markdown) < 70 * len(answer)
