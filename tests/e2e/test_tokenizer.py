"""The tokenizer against transformers and tokenizers, and the text stream against Python's decoder."""

import json
import random
import shutil
import unicodedata

import pytest
from text_probe import ask
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers
from transformers import AutoTokenizer, Qwen2Tokenizer, Qwen3_5Tokenizer
from transformers.models.qwen3_5.tokenization_qwen3_5 import PRETOKENIZE_REGEX

CORPUS = [
    "",
    " ",
    "Hello, world! It's 9:41; we'RE here, they'Ll go, I'd've. 'ſ 'K",
    "  two leading, three trailing   ",
    "lines\n\nand\r\n\r\nreturns\r \n\t\n  indented\n",
    "1234567890 3.14159 1,000,000 ٣٤٥ ½½ Ⅷ x²  12 a  7",
    "def f(x):\n\treturn {'a': [x ** 2]}  # note!!!\n\n\n",
    "日本語のテキスト、中文。한국어 ไทย हिन्दी العربية עברית Ελληνικά русский",
    "cafe\u0301 caf\u00e9 A\u030a \u212b \u1e69 s\u0323\u0307 s\u0307\u0323 \u0958 \u0301alone <\u0338",
    "\u1112\u1161\u11ab \uac00\u11a7 \uac00\u11a8 \u1100\u1161\u11a7\u11a8",
    "👩‍👩‍👧 🇩🇪 👍🏽 ❤️ \U0010ffff \ufffd \ufeffBOM",
    "no\u00a0break \u2003em \u180e\u180e x \u0085 \u2028 \u3000\u3000wide \u200b \x1c\x1c x",
    "".join(map(chr, range(256))),
    "<|im_start|>user\nhi<|im_end|>\n<|endoftext|><|im_end|>\u0338",
    "<|im_start| <<|im_end|>> <think>\n\n</think> <tool_call><image> <end_of_utterance>",
    "a" * 3001 + " " * 1001 + "\n" * 501 + "=" * 777,
]
PIECES = [
    *"aAbetsd'19.,!<>|_/\n\r\t     é日本😀\u0301\u0323\u00a0",
    *[
        "the",
        " The",
        "ing",
        "'ll",
        "  ",
        "\n\n",
        "<|im_end|>",
        "<|im_",
        "start|>",
        "<think>",
        "<image>",
        "<|endoftext|>",
    ],
    *["[L]", "[R]", "[é]", "[e\u0301]", "[L][", "<c>"],
]


def random_texts(count):
    rng = random.Random(1)
    # Libraries know different versions of Unicode, so these are characters that all of them have.
    old = [c for c in map(chr, range(0x10000)) if unicodedata.ucd_3_2_0.category(c) not in ("Cn", "Cs", "Co")]
    pools = [PIECES, PIECES, old, [c for c in old if c < "\u3100"], [c for c in old if unicodedata.combining(c)]]
    return ["".join(rng.choice(rng.choice(pools)) for _ in range(rng.randrange(40))) for _ in range(count)]


TEXTS = CORPUS + random_texts(1500)


@pytest.fixture(scope="module", params=["smollm", "smolvlm", "tiny_qwen3", "qwen3", "omni"])
def model(request, tmp_path_factory):
    if request.param not in ("qwen3", "omni"):
        folder = request.getfixturevalue(request.param)
    else:
        folder = request.getfixturevalue("standin")("Qwen3-0.6B", "--tiny")
    if request.param == "omni":
        source, folder = folder, tmp_path_factory.mktemp("omni")
        released = request.getfixturevalue("released_metadata") / "Qwen3-Omni-30B-A3B-Instruct"
        for path in (source / "vocab.json", source / "merges.txt", released / "tokenizer_config.json"):
            shutil.copy(path, folder)
    return folder, AutoTokenizer.from_pretrained(folder)


def assert_same_ids(texts, ours, expected):
    for text, found, wanted in zip(texts, ours, expected, strict=True):
        assert found == wanted, ascii(text)


def test_ids_equal_the_references(build, model):
    folder, reference = model
    ours = ask(build, [{"op": "encode", "text": text} for text in TEXTS], folder)
    assert_same_ids(TEXTS, ours, reference(TEXTS).input_ids)


def test_quoted_parts_hold_no_control_token_when_joined(build, model):
    folder, reference = model
    rng = random.Random(2)
    cuts = [rng.randint(0, len(text)) for text in TEXTS]
    requests = [{"op": "encode_quoted", "parts": [t[:cut], t[cut:]]} for t, cut in zip(TEXTS, cuts, strict=True)]
    assert_same_ids(TEXTS, ask(build, requests, folder), reference(TEXTS, split_special_tokens=True).input_ids)


def test_every_token_decodes_as_the_references_does(build, model):
    folder, reference = model
    [ours] = ask(build, [{"op": "vocabulary"}], folder)
    backend = reference.backend_tokenizer
    assert ours["texts"] == backend.decode_batch([[i] for i in range(len(reference))], skip_special_tokens=False)
    assert ours["controls"] == sorted(i for i, token in backend.get_added_tokens_decoder().items() if token.special)


@pytest.mark.parametrize(
    "steps",
    [
        [pre_tokenizers.Digits(individual_digits=True)],
        [pre_tokenizers.Digits(individual_digits=False)],
        [pre_tokenizers.Split(Regex(r"\s+$|[\p{L}\p{M}]{1,3}|\p{N}{1,3}"), "isolated")],
    ],
)
@pytest.mark.parametrize("use_regex", [False, True])
def test_the_pipeline_and_flags_in_tokenizer_json_are_followed(build, tmp_path, steps, use_regex):
    reference = Tokenizer(models.BPE())
    reference.normalizer = normalizers.Sequence([normalizers.NFC()])
    byte_level = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=use_regex)
    reference.pre_tokenizer = pre_tokenizers.Sequence([*steps, byte_level])
    reference.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(vocab_size=900, initial_alphabet=byte_level.alphabet(), show_progress=False)
    reference.train_from_iterator(TEXTS[:400], trainer)
    reference.add_tokens(
        [
            AddedToken("[L]", lstrip=True, normalized=False),
            AddedToken("[L][", normalized=False),
            AddedToken("[R]", rstrip=True, normalized=False),
            AddedToken("[é]", normalized=True),
        ]
    )
    reference.add_special_tokens([AddedToken("<c>", lstrip=True, rstrip=True)])
    reference.save(str(tmp_path / "tokenizer.json"))
    ours = ask(build, [{"op": "encode", "text": text} for text in TEXTS], tmp_path)
    assert_same_ids(TEXTS, ours, [encoding.ids for encoding in reference.encode_batch(TEXTS)])


MARKED = ["สวัสดีครับ", "नमस्ते दुनिया", "مَرْحَبًا", "!\u0301a \u0323?", "俱乐部"]


@pytest.mark.parametrize(
    ("settings", "joins_marks"),
    [
        ({"tokenizer_class": "Qwen2Tokenizer"}, False),
        ({"tokenizer_class": "Qwen2Tokenizer", "pretokenize_regex": PRETOKENIZE_REGEX}, True),
        ({"tokenizer_class": "Qwen3_5Tokenizer"}, True),
    ],
)
def test_combining_marks_join_letters_where_the_checkpoint_says_so(build, tmp_path, settings, joins_marks):
    trained = Tokenizer(models.BPE())
    trained.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=900, initial_alphabet=alphabet, show_progress=False)
    trained.train_from_iterator(MARKED * 50 + TEXTS[:400], trainer)
    trained.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings | {"eos_token": "<|endoftext|>"}))
    texts = MARKED + TEXTS
    joined, apart = (kind.from_pretrained(tmp_path)(texts).input_ids for kind in (Qwen3_5Tokenizer, Qwen2Tokenizer))
    assert joined[0] != apart[0]
    ours = ask(build, [{"op": "encode", "text": text} for text in texts], tmp_path)
    assert_same_ids(texts, ours, joined if joins_marks else apart)


def test_the_released_tokenizer_with_combining_marks_gives_the_references_ids(build, standin):
    folder = standin("Qwen3.5-2B", "--tiny")
    texts = MARKED + TEXTS
    ours = ask(build, [{"op": "encode", "text": text} for text in texts], folder)
    # AutoTokenizer would take the older class, which ignores the checkpoint's pattern.
    assert_same_ids(texts, ours, Qwen3_5Tokenizer.from_pretrained(folder)(texts).input_ids)
    assert (len(ours[0]), len(ours[4])) == (3, 3)


def test_older_files_give_added_and_special_tokens(build, smollm, tmp_path):
    for name in ("vocab.json", "merges.txt"):
        shutil.copy(smollm / name, tmp_path)
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "GPT2Tokenizer"}))
    (tmp_path / "added_tokens.json").write_text(json.dumps({"<think>": 49152}))
    specials = {"eos_token": {"content": "<|im_end|>"}, "pad_token": "<image>", "unk_token": "<|endoftext|>"}
    (tmp_path / "special_tokens_map.json").write_text(json.dumps(specials))
    ours = ask(build, [{"op": "encode", "text": text} for text in CORPUS], tmp_path)
    assert_same_ids(CORPUS, ours, AutoTokenizer.from_pretrained(tmp_path)(CORPUS).input_ids)


@pytest.mark.slow
def test_long_runs_are_encoded(build, model):
    """Quadratic work on any of these would take hours."""
    folder, reference = model
    texts = [unit * (300_000 // len(unit)) for unit in ("a", " ", "\n", " \n", "<", "\u0301\u0323")]
    ours = ask(build, [{"op": "encode", "text": text} for text in texts], folder)
    assert_same_ids([text[:4] for text in texts], ours, reference(texts).input_ids)


def test_the_stream_replaces_bytes_and_stops_as_python_would(build):
    rng = random.Random(3)
    units = [c.encode() for c in "aab é日😀"] + [bytes([b]) for b in b"\x80\xbf\xc0\xc2\xe0\xa0\xed\xf0\x90\xf4\xff"]
    requests, expected = [], []
    for _ in range(3000):
        data = b"".join(rng.choices(units[: rng.choice([3, 7, len(units)])], k=rng.randrange(16)))
        stops = ["".join(rng.choices("aabé\ufffd", k=rng.randint(1, 4))) for _ in range(rng.randrange(3))]
        cuts = [0, *sorted(rng.choices(range(len(data) + 1), k=6)), len(data)]
        chunks = [list(data[begin:end]) for begin, end in zip(cuts, cuts[1:], strict=False)]
        requests.append({"op": "stream", "stops": stops, "chunks": chunks})
        text = data.decode(errors="replace")
        found = [(text.index(stop) + len(stop), text.index(stop)) for stop in stops if stop in text]
        expected.append([text[: min(found)[1]], True] if found else [text, False])
    assert ask(build, requests) == expected
