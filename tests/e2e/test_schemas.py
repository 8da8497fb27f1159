"""The schema matcher against jsonschema and Pydantic, and `run --schema`."""

import datetime
import itertools
import json
import random
import re
import subprocess
from decimal import Decimal
from pathlib import Path

import jsonschema
import pytest
from PIL import Image
from pydantic.json_schema import GenerateJsonSchema
from schemas import GENERATED, INTEGER, STRING, Home, Invoice, Order, Shop, closed
from user import PHOTO

PATTERNS = [
    r"^[a-c]{2,4}$",
    r"^a+(b|cd)*$",
    r"^(?!ab)[abc]+$",
    r"^((?!bc).)*$",
    r"^(?=.*a)(?=.*\d)\w{3}$",
    r"b\d",
    r"^c",
    r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$",
    r"^(a*)*b?$",
    r"^[^a0-9]{1,3}?$",
    r'^["\\é-ü\u4e00-\u9fff😀]+$',
    r"^(?:a|)[\-.]{2}\s$",
]
FILES = sorted((Path(__file__).parents[1] / "data/schemas").glob("*.schema.json"))
FAIR_REFUSALS = "^$|no value fits|beside the keywords for lists|tells branch|uniqueItems.* (on a tuple|items that hold)"


@pytest.fixture
def examine(build):
    def run(*cases, kind="schema", **options):
        text = json.dumps([{kind: schema, "texts": texts} | options for schema, texts in cases])
        done = subprocess.run([build / "schema_probe"], input=text, capture_output=True, encoding="utf-8", timeout=60)
        assert (done.returncode, done.stderr) == (0, "")
        return [json.loads(line) for line in done.stdout.split("\n")[:-1]]

    return run


def validator(schema):
    kind = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    return kind(schema, format_checker=jsonschema.Draft202012Validator.FORMAT_CHECKER)


def fits(schema, text):
    """Fractions are read as decimals, because in binary 19.99 is no multiple of 0.01."""

    def fraction(digits):
        number = Decimal(digits)
        return int(number) if number == number.to_integral_value() else number

    exact_schema, value = (json.loads(each, parse_float=fraction) for each in (json.dumps(schema), text))
    return validator(exact_schema).is_valid(value)


def assert_exact(examine, cases):
    """The grammar takes those of the texts that are valid, and writes only valid ones."""
    for (schema, texts), report in zip(cases, examine(*cases), strict=True):
        assert "refusal" not in report, schema
        assert [text for text, taken in zip(texts, report["takes"], strict=True) if taken != fits(schema, text)] == []
        assert [text for text in report["writes"] if not fits(schema, text)] == [], schema


def random_schema(draw, depth=0):
    def some(**keywords):
        return {key: value for key, value in keywords.items() if draw.random() < 0.5}

    def inner():
        return random_schema(draw, depth + 1)

    def bound():
        return draw.choice([draw.randint(-20, 20), round(draw.uniform(-300, 300), draw.randint(0, 3)), 0, 1e-3, 1e30])

    def count():
        return draw.randint(0, 4)

    def fields():
        return {name: inner() for name in draw.sample(["a", "ab", 'q"', "é"], count())}

    def number(kind):
        return (
            {"type": kind}
            | some(minimum=bound(), exclusiveMaximum=bound())
            | some(**{draw.choice(["maximum", "exclusiveMinimum"]): bound()})
            | draw.choice([{}, {}, {"multipleOf": draw.choice([3, 20, 0.25, 0.01])}])
        )

    def tagged():
        properties = {"tag": {"enum": draw.sample([1, 1.0, True, "a", "b", None], 2)}} | fields()
        return {"type": "object", "properties": properties} | some(
            required=draw.sample(["tag", "a", "ab"], 2), additionalProperties=False
        )

    kinds = [
        lambda: number("integer"),
        lambda: number("number"),
        lambda: {"type": "string"} | some(minLength=count(), maxLength=2 * count(), pattern=draw.choice(PATTERNS)),
        lambda: (
            {"enum": [None, True, 3, -2.5, "ab", "abc", [1]]} | some(type=["string", "number"], maxLength=2, minimum=0)
        ),
        lambda: {"const": {"a": [1]}},
        lambda: {"type": ["boolean", "null"]},
        lambda: (
            {"type": "array"} | some(items=inner(), prefixItems=[inner(), inner()], minItems=count(), maxItems=count())
        ),
        lambda: (
            {"type": "object", "properties": fields()}
            | some(required=["a", "é"], additionalProperties=draw.random() < 0.7 and inner())
        ),
        lambda: {"anyOf": [inner(), inner()]} | some(type=["object", "integer", "string"]),
        lambda: {"allOf": [inner(), draw.choice([inner(), {"title": "Any"}])]},
        lambda: {"type": "array", "items": {"$ref": "#"}, "maxItems": 1},
        lambda: {"type": "array", "uniqueItems": True} | some(items=inner(), minItems=count(), maxItems=2 * count()),
        lambda: {"oneOf": [draw.choice([inner, tagged, tagged])() for _ in range(2 + count() // 3)]},
        lambda: (
            {"type": "object", "patternProperties": {key: inner() for key in draw.sample(PATTERNS, 2)}}
            | some(properties=fields(), additionalProperties=inner(), propertyNames={"maxLength": 3})
        ),
        lambda: {"anyOf": [{"not": {}}, inner()]},
    ]
    return draw.choice(kinds[: 6 if depth > 2 else None])()


def may_be_ambiguous(schema):
    """Branches that look alike and recur double the ways at each level."""
    return all(word in str(schema) for word in ("anyOf", "$ref"))


def test_whatever_it_writes_as_xml_is_read_as_valid_arguments(examine):
    def arguments(draw):
        def fields():
            return {"properties": {name: random_schema(draw, 1) for name in "ab"}, "required": ["a"]}

        ways = [fields(), fields(), {"anyOf": [fields(), fields()]}, {"additionalProperties": random_schema(draw, 1)}]
        ways.append({"patternProperties": {key: random_schema(draw, 1) for key in ("^a", "b$")}} | draw.choice(ways))
        return {"type": "object"} | draw.choice(ways)

    schemas = [*itertools.filterfalse(may_be_ambiguous, (arguments(random.Random(seed)) for seed in range(150)))]
    schemas += [model.model_json_schema() for model in (Invoice, Home, Order, Shop)]
    written = 0
    for schema, report in zip(schemas, examine(*((schema, []) for schema in schemas), xml=True), strict=True):
        assert re.search(FAIR_REFUSALS, report.get("refusal", ""))
        for text in report.get("writes", []):
            assert fits(schema, text), (schema, text)
            written += 1
    assert written > 1000


def test_whatever_it_writes_is_valid(examine):
    schemas = [random_schema(random.Random(seed)) for seed in range(400)] + [{}, True]
    reports = examine(*((schema, []) for schema in schemas))
    for schema, report in zip(schemas, reports, strict=True):
        ambiguous = "|too many ways" * may_be_ambiguous(schema)
        assert re.search(FAIR_REFUSALS + ambiguous, report.get("refusal", ""))
        for text in report.get("writes", []):
            assert fits(schema, text), (schema, text)
    assert sum("writes" in report for report in reports) > 250


class WithDecimalPatterns(GenerateJsonSchema):
    def get_decimal_pattern(self, schema):
        return self.build_decimal_pattern(schema)


# Order has a Decimal with bounds, which such a pattern leaves out.
@pytest.mark.parametrize(
    ("model", "generator"),
    [(model, GenerateJsonSchema) for model in (Invoice, Home, Order, Shop)] + [(Invoice, WithDecimalPatterns)],
)
def test_pydantic_takes_whatever_it_writes(examine, model, generator):
    schema = model.model_json_schema(schema_generator=generator)
    [report] = examine((schema, []))
    for text in report["writes"]:
        assert fits(schema, text), text
        assert isinstance(model.model_validate_json(text), model)


def test_it_takes_exactly_the_valid_scalars(examine):
    words = ["".join(letters) for size in range(5) for letters in itertools.product("abcd1", repeat=size)]
    words += ['"\\', "é😀", "中文", "--\t", "a.- ", "ý"]
    numbers = [n / 4 for n in range(-50, 50)] + [*range(-120, 120), 0.001, 0.0011, 0.00099, 10**17]
    days = [
        f"{year:04}-{month:02}-{day:02}"
        for year in (0, 1900, 2000, 2023, 2024)
        for month in range(14)
        for day in (0, 1, 28, 29, 30, 31, 32)
    ]
    cases = [({"type": "string", "pattern": pattern}, words) for pattern in PATTERNS]
    cases += [({"type": "string", "minLength": 2, "maxLength": 3}, words), ({"type": "string", "format": "date"}, days)]
    for keyword in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"):
        cases += [({"type": "number", keyword: bound}, numbers) for bound in (0, -9.75, 2.5, 10, -100, 99, 0.001)]
    reports = examine(
        *((schema, [json.dumps(value, ensure_ascii=False) for value in values]) for schema, values in cases)
    )
    for (schema, values), report in zip(cases, reports, strict=True):
        is_valid = validator(schema).is_valid
        assert [
            value for value, taken in zip(values, report["takes"], strict=True) if taken != is_valid(value)
        ] == [], schema


def test_it_takes_json_as_models_lay_it_out(examine):
    lines = [
        {"description": "Thé\n", "quantity": 2, "price": 3.5},
        {"description": "x", "quantity": 1, "price": 4.2},
    ]
    invoice = {"number": "INV-0042", "date": "2024-02-29", "currency": "$", "lines": lines, "total": 11.2}
    texts = [
        json.dumps(invoice, **how)
        for how in ({}, {"indent": 2}, {"indent": "\t"}, {"separators": ",:", "ensure_ascii": False})
    ]
    wrong = [json.dumps(invoice | change) for change in ({"total": "$11.20"}, {"lines": []}, {"more": 1})]
    [report] = examine((Invoice.model_json_schema(), texts + wrong))
    assert report["takes"] == [True] * len(texts) + [False] * len(wrong)


def test_what_cannot_be_enforced_is_refused_by_name(examine):
    nested = {"$defs": {str(i): {"items": {"$ref": f"#/$defs/{i + 1}"}} for i in range(300)}, "$ref": "#/$defs/0"}
    cases = {
        "#/properties/n/multipleOf": {"properties": {"n": {"multipleOf": 1.2345}}},
        "#/minLength": {"minLength": 100_001},
        "above 0": {"multipleOf": 0},
        "on a tuple": {"uniqueItems": True, "prefixItems": [{}]},
        "another list": {"uniqueItems": True, "items": {"$ref": "#"}},
        "without named fields": {"uniqueItems": True, "items": {"type": "object"}},
        "the value at #/items/enum/1": {"uniqueItems": True, "items": {"enum": [1, 1e20]}},
        "#/not": {"not": {"type": "string"}},
        "#/oneOf": {"oneOf": [{}, {}]},
        "branch 0 from branch 1": {"oneOf": [INTEGER, {"type": "number"}]},
        "branch 1 from branch 2": {"oneOf": [closed(a={"const": value}) for value in (True, 1, 1.0)]},
        "more branches than the limit of 10000": {"anyOf": [{"const": n} for n in range(10_001)]},
        "more branches than the limit of 2000": {"anyOf": [{"type": "object"}] * 2001},
        "#/patternProperties/a)(b": {"patternProperties": {"a)(b": {}}},
        "'iri'": {"format": "iri"},
        "[:alpha:]": {"pattern": "^[[:digit:]]+$"},
        "looks behind": {"pattern": "(?<=a)b"},
        r"\1": {"pattern": r"(a)\1"},
        "too intricate": {"pattern": "a[ab]{40}$"},
        "too large": {"pattern": "((a{999}){999}){999}"},
        "other documents": {"$ref": "https://example.com/schema"},
        "does not have": {"$ref": "#/$defs/Missing"},
        "no value fits": {"type": "object", "required": ["a"], "properties": {"a": {"$ref": "#"}}},
        "which is no type": {"type": "str"},
        "must be a whole number": {"minLength": "2"},
        "nests deeper": nested,
    }
    for words, report in zip(cases, examine(*((schema, []) for schema in cases.values())), strict=True):
        assert words in report["refusal"]


def test_it_takes_what_generators_write(examine):
    cases = [(schema, [json.dumps(value) for value in values]) for schema, values in GENERATED]
    assert len(FILES) == 4
    assert_exact(examine, cases + [(json.loads(file.read_text()), []) for file in FILES])


def test_it_takes_exactly_the_multiples(examine):
    texts = [str(n) for n in [*range(-30, 130), 3600, 7200, 86_400, 172_800, 10**6, 3 * 10**6 + 1000]]
    texts += [f"{n / 200:.3f}" for n in range(-60, 260)] + ["19.99", "0.07", "7.5", "10.0", "0.000001", "0.0000015"]
    schemas = [{"multipleOf": step} for step in (0.01, 0.25, 0.125, 2.5, 1e-6, 1, 5, 7, 20, 86_400, 10**6)]
    schemas += [{"multipleOf": 0.05, "exclusiveMinimum": 0, "maximum": 1}, {"multipleOf": 4, "allOf": [schemas[7]]}]
    cases = [({"type": "number"} | schema, texts) for schema in schemas]
    cases += [({"type": "integer", "multipleOf": 1.5}, texts[:160]), ({"enum": [2, 3, 4.5], "multipleOf": 1.5}, ["2"])]
    assert_exact(examine, cases)
    [report] = examine(({"type": "integer", "multipleOf": 10, "minimum": 11, "maximum": 19}, []))
    assert "no value fits" in report["refusal"]


def set_of(items, **bounds):
    return {"type": "array", "uniqueItems": True, "items": items} | bounds


def test_it_takes_exactly_the_sets_in_any_order_and_spelling(examine):
    def lists(*items):
        return [f"[{', '.join(chosen)}]" for size in range(4) for chosen in itertools.product(items, repeat=size)]

    pair = {"a": INTEGER, "b": INTEGER}
    either_order = {"anyOf": [closed(**pair), closed(**dict(reversed(pair.items())))]}
    cases = [
        (set_of({"enum": ["a", "ab", 1, 1.0, 12, None]}), lists('"a"', '"ab"', "1", "1.0", "12", "null")),
        (set_of(STRING), lists('""', '"é/"', r'"\u00E9\/"', '"a, b"', '"a,b"', r'"\""')),
        (set_of({"type": "number"}, minItems=2), lists("1", "1.00", "1.05", "1.050", "10", "0", "0.0")),
        (set_of({}, maxItems=2), lists("true", "1", '"1"', "[1,2]", "[ 1.0, 2 ]", "[12]")),
        (set_of(either_order), [*lists('{"a": 1, "b": 2}', '{"a":1,"b":2}'), '[{"a": 1, "b": 2}, {"b": 2, "a": 1}]']),
        (set_of({"type": "string", "pattern": "^[éa]/?$"}, minItems=4), []),
        (set_of({"type": "number", "multipleOf": 0.5, "minimum": 0, "maximum": 1}, minItems=3), []),
        (set_of({"type": "string", "format": "uuid"}, minItems=3, maxItems=3), []),
        (set_of({"type": "string", "maxLength": 9}), [json.dumps([f"file {n}" for n in range(300)])]),
    ]
    assert_exact(examine, cases)
    too_few = [(schema | {"minItems": schema["minItems"] + 1}, []) for schema, _ in cases[5:7]]
    assert all("no value fits" in report["refusal"] for report in examine(*too_few))


def test_the_tokens_within_a_set_are_masked_exactly_and_share_states(examine, tmp_path):
    words = ["".join(letters) for letters in itertools.product("abc", repeat=5)]
    marks = ["".join(letters) for size in (1, 2, 3, 4) for letters in itertools.product('a1",', repeat=size)]
    tokens = [*words, *marks, *"[]bc023456789", '["', '"]', '","a"', 'a","a"]', '","b","']
    model = {"type": "BPE", "vocab": {token: number for number, token in enumerate(tokens)}, "merges": []}
    splitter = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False}
    (tmp_path / "tokenizer.json").write_text(json.dumps({"pre_tokenizer": splitter, "model": model}))
    schemas = [
        set_of({"type": "string", "pattern": "^[abc]*$", "maxLength": 6}, minItems=2, maxItems=3),
        set_of({"enum": ["a", "aa", "b", 1, 11]}),
        {"anyOf": [set_of({"type": "integer", "maximum": 11}), {"type": "array", "items": {"const": "a"}}]},
    ]
    reports = examine(*((schema, []) for schema in schemas), tokenizer=str(tmp_path))
    for schema, report in zip(schemas, reports, strict=True):
        assert all(fits(schema, text) for text in report["writes"])
        assert report["most_states"] < len(words)


def test_it_takes_exactly_the_ipv6_addresses(examine):
    def groups(count):
        return ":".join(["0", "fFf9", "a1"][n % 3] for n in range(count))

    starts = [groups(n) for n in range(10)] + [f"{groups(a)}::{groups(b)}" for a in range(9) for b in range(9)]
    addresses = [start + end for start in starts for end in ("", "1.2.3.4", ":1.2.3.4", ":1.2.3.256", ":", ":12345")]
    assert_exact(examine, [({"type": "string", "format": "ipv6"}, list(map(json.dumps, addresses)))])


def test_xml_parameters_get_their_types_from_any_keyword(examine):
    def written(arguments):
        return "".join(f"\n<parameter={key}>\n{value}\n</parameter>" for key, value in arguments.items())

    cases = [
        (closed(a={"$ref": "#/$defs/A%3CB%3E"}) | {"$defs": {"A<B>": STRING}}, {"a": "12"}),
        (closed(a={"anyOf": [{"not": {}}, STRING]}), {"a": "true"}),
        (closed(a={"oneOf": [INTEGER, {"const": "all"}]}, b=set_of(INTEGER)), {"a": 3, "b": [2, 1]}),
        (closed(a={"type": "string", "minLength": 1000}), {"a": "x" * 1000}),
        ({"patternProperties": {"^s": STRING, "^n": INTEGER}}, {"s1": "x", "n1": 12}),
        ({"patternProperties": {"^s": STRING, "^n": INTEGER}, "required": ["s1", "n1"]}, {"s1": "12", "n1": 12}),
    ]
    reports = examine(*((schema, [written(arguments)]) for schema, arguments in cases), xml=True)
    for (_, arguments), report in zip(cases, reports, strict=True):
        assert (report["takes"], json.loads(report["reads"][0])) == ([True], arguments)


def test_a_pattern_of_plain_text_matches_as_a_whole(examine):
    patterns = [*PATTERNS, "a|bc", "a$|b", r'"\\\n?', "(?:ab)*", "[é😀]{2}", ""]
    texts = ["".join(letters) for size in range(4) for letters in itertools.product('abc1"\\\né😀', repeat=size)]
    reports = examine(*((pattern, texts) for pattern in patterns), kind="pattern")
    for pattern, report in zip(patterns, reports, strict=True):
        assert report["takes"] == [bool(re.fullmatch(pattern, text, re.ASCII)) for text in texts], pattern
        assert all(re.fullmatch(pattern, text) for text in report["writes"]), pattern
    wrong = ["a)(b", "a\\", "(?<=a)b", "a{,3}", "a^b", "(?=ab)a", "[ab]*a[ab]{40}"]
    assert all(
        "the pattern" in report["refusal"] for report in examine(*((each, []) for each in wrong), kind="pattern")
    )


def test_run_writes_sets_multiples_and_tagged_unions(user, tiny_vl):
    for file in FILES:
        answer = user.json("run", tiny_vl, "-p", "Hi", "--schema", file, "--hide-schema", "--max-tokens", 400)
        assert fits(json.loads(file.read_text()), answer["text"])


def saved(folder, schema):
    (folder / "schema.json").write_text("\ufeff" + json.dumps(schema, indent=1).replace("\n", "\r\n"))
    return folder / "schema.json"


def test_run_fits_an_invoice_and_shows_the_schema(user, smollm, tmp_path):
    question = [
        "run",
        smollm,
        "-p",
        "Invoice INV-0042 of 2024-03-05: 2 teas at $3.50, $7.00 in all.",
        "--temperature",
        0,
    ]
    question += ["--schema", saved(tmp_path, Invoice.model_json_schema()), "--max-tokens", 400]
    hidden = user.json(*question, "--hide-schema")
    assert isinstance(Invoice.model_validate_json(hidden["text"]).date, datetime.date)
    shown = user.json(*question, "--max-tokens", 3)
    assert len(shown["prompt_token_ids"]) > len(hidden["prompt_token_ids"]) + 300
    assert shown["notices"] == ["the answer was cut off before its JSON was whole"]


def test_run_refuses_a_schema_before_it_loads_a_model(user, tmp_path):
    for schema, words in [({"if": {}}, "#/if"), ({"name": "a", "schema": {}}, "under 'schema'")]:
        assert words in user.error(2, "run", "no/model", "-p", "Hi", "--schema", saved(tmp_path, schema))


def test_boxes_are_given_in_source_pixels_and_drawn(user, tiny_vl, tmp_path):
    Image.new("RGB", (800, 400), "white").save(tmp_path / "blank.png")
    schema = saved(tmp_path, {"const": [{"bbox_2d": [250, 500, 750, 900], "label": "<b>door & key"}]})
    question = ["run", tiny_vl, PHOTO, "blank.png", "-p", "Where?", "--max-image-tokens", 16, "--schema", schema]
    answer = user.json(*question, "--draw", "out.PNG")
    assert answer["boxes"] == [{"label": "<b>door & key", "left": 200, "top": 200, "right": 600, "bottom": 360}]
    drawn = Image.open(tmp_path / "out.PNG")
    is_white = [drawn.getpixel((x, 300)) == (255, 255, 255) for x in (199, 200, 400, 599, 600)]
    assert is_white == [True, False, True, False, True]
    assert len(drawn.crop((200, 180, 260, 200)).getcolors()) > 10, "the label has letters"
    assert "would overwrite" in user.error(2, *question, "--draw", "blank.png")
    assert "needs an image" in user.error(2, "run", tiny_vl, "-p", "Hi", "--draw", "out.png")


def test_long_lists_of_values_and_fields_are_followed_up_to_their_stated_limits(examine):
    def fields(count):
        return {"type": "object", "properties": {f"f{i}": {"type": "integer"} for i in range(count)}}

    texts = ['"item-1"', '"item-99999"', '"item-100000"', '"item-"', "1", "12", "123"]
    listed = {"enum": [f"item-{i}" for i in range(100_000)] + [1, 12]}
    wide = fields(10_000) | {"required": ["f5000"]}
    objects = [{"f5000": 1}, {"f1": 1, "f10": 2, "f5000": 3, "f9999": 4}, {"f1": 1, "f5001": 2}, {"f5000": 1, "f2": 2}]
    values, records, *past = examine(
        (listed, texts),
        (wide, list(map(json.dumps, objects))),
        ({"enum": list(range(250_001))}, []),
        (fields(20_001), []),
    )
    assert values["takes"] == [json.loads(text) in listed["enum"] for text in texts]
    assert records["takes"] == [True, True, False, False]
    assert all(json.loads(text) in listed["enum"] for text in values["writes"])
    assert all(validator(wide).is_valid(json.loads(text)) for text in records["writes"])
    assert re.search("enum.* limit of 250000", past[0]["refusal"])
    assert re.search("properties.* limit of 20000", past[1]["refusal"])
    assert "limit of 1000" in examine((fields(1001), []), xml=True)[0]["refusal"]
