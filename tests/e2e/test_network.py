"""The model level, against transformers and against the engine."""

import foveal
import numpy as np
import pytest
import torch
from chats import SCENE
from clips import Clip, reference_inputs
from foveal.network import BatchSequence, Network, Sampler, Splice, log_softmax, mrope_positions
from reference import reference_of
from router_ties import with_ties_settled

TOLERANCE = 0.01  # In each hidden value, at `full`.
CASES = {
    "qwen3": lambda folder: [],
    "moe": lambda folder: [],
    "vl": lambda folder: [SCENE, Clip.video(folder / "a.mkv", 30, 12)],
    "hybrid": lambda folder: [SCENE, Clip.video(folder / "a.mkv", 30, 12)],
    "omni": lambda folder: [SCENE, Clip.video(folder / "a.mkv", 20, 5, sound=2.5), Clip.sound(folder / "b.wav", 8.3)],
}


def inputs_of(folder, family, scratch):
    processor = reference_of(folder).processor
    if items := CASES[family](scratch):
        return reference_inputs(processor, *items, "What happens?")
    return dict(processor("Why is the sky blue, and why is the grass green? " * 3, return_tensors="pt"))


def prepare(network, inputs):
    """The tokens, their positions, and for each placeholder's row its features and its row in them."""
    tokens = inputs["input_ids"][0].numpy()
    marks = network.placeholders
    grids = [inputs.get(name, ()) for name in ("image_grid_thw", "video_grid_thw")]
    features = {marks.image: [], marks.video: [], marks.audio: []}
    for mark, name, grid in zip(
        (marks.image, marks.video), ("pixel_values", "pixel_values_videos"), grids, strict=True
    ):
        features[mark] += [network.encode_frames(inputs[name], row) for row in grid]
    for mel, mask in zip(inputs.get("input_features", ()), inputs.get("feature_attention_mask", ()), strict=True):
        features[marks.audio].append(network.encode_sound(mel[:, : mask.sum()]))
    sources = {}
    for mark, items in features.items():
        rows = [(item, row) for item in items for row in range(item.tokens)]
        sources |= dict(zip(np.flatnonzero(tokens == mark), rows, strict=True))
    return tokens, mrope_positions(tokens, marks, *grids, inputs.get("video_second_per_grid", ())), sources


def forward(network, tokens, positions, sources, block_size=16, chunk=10**6):
    """Through blocks in a shuffled order."""
    blocks = np.random.default_rng(0).permutation(len(tokens) // block_size + 3)
    network.allocate_cache(len(blocks), block_size)
    hidden = []
    for first in range(0, len(tokens), chunk):
        part = slice(first, first + chunk)
        splices = [Splice(*source, row - first, 1) for row, source in sources.items() if first <= row < first + chunk]
        sequence = BatchSequence(len(tokens[part]), first, blocks)
        hidden.append(network.forward(tokens[part], positions[:, part], [sequence], splices))
    return np.concatenate(hidden)


def hidden_and_logits(model, inputs):
    seen = []
    with torch.no_grad(), model.lm_head.register_forward_pre_hook(lambda _, given: seen.append(given[0][0])):
        logits = model(**inputs).logits[0]
    return seen[0].numpy(), logits


@pytest.mark.parametrize("family", CASES)
def test_hidden_states_are_transformers(tiny, tmp_path, family):
    inputs = inputs_of(tiny(family), family, tmp_path)
    model = reference_of(tiny(family)).model
    expected, logits = hidden_and_logits(model, inputs)

    with Network(tiny(family), device="reference") as network:
        hidden = forward(network, *prepare(network, inputs))
        np.testing.assert_allclose(hidden, expected, rtol=0, atol=1e-3)
        np.testing.assert_allclose(network.compute_logits(hidden), logits, rtol=0, atol=1e-3)
    with Network(tiny(family), precision="full") as network:
        hidden = forward(network, *prepare(network, inputs))

    # Another expert moves one row among hundreds, so a swap is judged only by the errors that pass the tolerance.
    def excess_of(rows):
        return (np.abs(hidden - rows) - TOLERANCE).clip(min=0)

    settled = with_ties_settled(model, lambda: hidden_and_logits(model, inputs)[0], excess_of, 0, by_row=True)
    np.testing.assert_allclose(hidden, settled, rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize("options", [{"precision": "int8"}, {"precision": "int4", "tensor_parallel": 3}], ids=str)
def test_blocks_chunks_and_subsets_change_no_bit(tiny, tmp_path, options):
    with Network(tiny("omni"), **options) as network:
        prompt = prepare(network, inputs_of(tiny("omni"), "omni", tmp_path))
        hidden = forward(network, *prompt)
        whole = network.compute_logits(hidden)
        np.testing.assert_array_equal(forward(network, *prompt, block_size=48, chunk=37), hidden)
        for rows in [[], [5], [9, 2, 2, 300], np.arange(0, len(hidden), 2)]:
            np.testing.assert_array_equal(network.compute_logits(hidden[rows]), whole[rows])


def test_each_sequence_keeps_its_recurrent_state_in_a_slot(tiny):
    tokens, positions = np.arange(5, 25), np.tile(np.arange(20), (3, 1))
    with Network(tiny("next")) as network:
        alone = forward(network, tokens, positions, {})
        network.allocate_cache(4, states=2)
        network.forward(tokens[:12], positions[:, :12], [BatchSequence(12, 0, [0, 1])], states=[1])
        rows = np.r_[:7, 12:20]
        batch = tokens[rows], positions[:, rows], [BatchSequence(7, 0, [2, 3]), BatchSequence(8, 12, [0, 1])]
        with pytest.raises(foveal.InputError, match="give each its own"):
            network.forward(*batch)
        np.testing.assert_array_equal(network.forward(*batch, states=[0, 1]), alone[rows])
        with pytest.raises(foveal.InputError, match="12 cached tokens, but its state has taken 20"):
            network.forward(*batch, states=[0, 1])


def test_a_mixed_batch_and_the_sampler_follow_the_engine(tiny_qwen3):
    options = {"temperature": 1.5, "top_k": 40, "top_p": 0.95, "repetition_penalty": 1.3, "seed": 11}
    with foveal.Model(tiny_qwen3) as model:
        expected = model.generate(["Hello there", "Why?"], max_tokens=6, ignore_eos=True, logprobs=1, **options)
    with Network(tiny_qwen3) as network:
        network.allocate_cache(8, 32)
        first, second = (result.prompt_token_ids for result in expected)
        cut = len(first) - 1
        network.forward(first[:cut], np.tile(range(cut), (3, 1)), [BatchSequence(cut, 0, [7, 2])], wanted_rows=[])
        positions = np.tile([cut, *range(len(second))], (3, 1))
        sequences = [BatchSequence(1, cut, [7, 2]), BatchSequence(len(second), 0, [0, 5])]
        hidden = network.forward([first[-1], *second], positions, sequences, wanted_rows=[0, len(second)])
        for logits, result in zip(network.compute_logits(hidden), expected, strict=True):
            assert log_softmax(logits).max() == pytest.approx(result.logprobs[0][0].logprob, abs=1e-5)
            assert Sampler(len(logits), result.prompt_token_ids, **options).sample(logits) == result.token_ids[0]


def test_a_sampler_keeps_to_its_mask_and_counts_its_tokens():
    logits = np.arange(70, dtype=np.float32)
    sampler = Sampler(70, temperature=0, presence_penalty=40)
    assert [sampler.sample(logits, np.array([-(2**31) + 1, 2, 0], np.int32)) for _ in range(3)] == [33, 31, 0]
    for arguments, words in [
        ((logits, [0, 0, 0]), "every token"),
        ((logits, [1]), "allowed"),
        ((logits[1:],), "logits"),
    ]:
        with pytest.raises(foveal.InputError, match=words):
            sampler.sample(*arguments)
    with pytest.raises(foveal.InputError, match="logit_bias has 70"):
        Sampler(70, logit_bias={70: 1})


@pytest.fixture(scope="module")
def omni(tiny):
    with Network(tiny("omni")) as network:
        network.allocate_cache(4, 16)
        yield network


@pytest.mark.parametrize(
    "change, words",
    [
        ({"tokens": [1.0, 2.0]}, "tokens must be an array of whole numbers"),
        ({"tokens": [[1, 2]]}, r"tokens has the shape \[1, 2\]"),
        ({"tokens": [1, [2]]}, "tokens must be an array"),
        ({"tokens": [1, -1]}, "tokens has -1"),
        ({"tokens": [1, 2**32 + 1]}, "tokens has a number"),
        ({"positions": np.zeros((2, 3))}, "positions has the shape"),
        ({"positions": np.full((3, 2), np.nan)}, "positions has NaN"),
        ({"sequences": [(2, 0, [4])]}, r"sequences\[0\].blocks has 4, but must be from 0 to 3"),
        ({"sequences": [(2, 15, [1])]}, r"sequences\[0\] has 2 rows after 15"),
        ({"sequences": [(2, -1, [1])]}, r"sequences\[0\]"),
        ({"sequences": [(1, 0, [1])]}, "sequences has 1 rows"),
        ({"sequences": None}, "sequences must be a list"),
        ({"wanted_rows": [2]}, "wanted_rows has 2"),
        ({"splices": [(None, 0, 0, 1)]}, r"splices\[0\]"),
    ],
)
def test_bad_batches(omni, change, words):
    good = {"tokens": [1, 2], "positions": np.zeros((3, 2)), "sequences": [(2, 0, [3])]}
    with pytest.raises((TypeError, foveal.InputError), match=words):
        omni.forward(**good | change)
    assert omni.forward(**good).shape == (2, omni.shape.width)


def test_other_bad_calls(omni, tiny_vl):
    patches, marks = np.zeros((4, omni.shape.patch_values)), omni.placeholders
    picture = omni.encode_frames(patches, (1, 2, 2))
    other = Network(tiny_vl)

    def refuses(words, call, *arguments):
        with pytest.raises((TypeError, foveal.InputError), match=words):
            call(*arguments)

    one_token = [1], np.zeros((3, 1)), [(1, 0, [0])]
    refuses("allocate_cache first", other.forward, *one_token)
    refuses("block_size is 8", other.allocate_cache, 4, 8)
    refuses("fit in memory", other.allocate_cache, 2**30, 16)
    other.allocate_cache(1)
    refuses("another network", other.forward, *one_token, [Splice(picture, 0, 0, 1)])
    refuses(r"splices\[0\] takes 1 rows from feature 1", omni.forward, *one_token, [Splice(picture, 1, 0, 1)])
    refuses("patches must be an array of floats", omni.encode_frames, patches.astype(np.uint8), (1, 2, 2))
    refuses("grid calls for 8 rows", omni.encode_frames, patches, (2, 2, 2))
    refuses(r"grid is \(1, 1, 4\)", omni.encode_frames, patches, (1, 1, 4))
    refuses("mel has the shape", omni.encode_sound, np.zeros((300, 128)))
    refuses("mel has 0 values", omni.encode_sound, np.zeros((128, 0)))
    refuses("does not hear", other.encode_sound, np.zeros((128, 300)))
    refuses("hidden has the shape", omni.compute_logits, np.zeros((1, 3)))
    refuses("no grid", mrope_positions, [marks.image], marks)
    refuses("calls for 2 placeholders", mrope_positions, [marks.image, 1], marks, [(1, 2, 4)])
    refuses("seconds_per_frame", mrope_positions, [marks.video], marks, [], [(1, 2, 2)])
    other.close()
    refuses("closed", other.forward, *one_token)


def test_values_that_overflow_do_not_crash(omni):
    picture = omni.encode_frames(np.full((4, omni.shape.patch_values), 3e38), (1, 2, 2))
    sound = omni.encode_sound(np.full((128, 1), -3e38))
    splices = [Splice(picture, 0, 0, 1), Splice(sound, 0, 1, 1)]
    assert omni.forward([1, 2], np.full((3, 2), 1e38), [(2, 40, [0, 0, 1])], splices).shape == (2, omni.shape.width)
