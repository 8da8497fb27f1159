"""Embeddings and scores, against sentence-transformers and transformers."""

import json
import shutil
from pathlib import Path

import foveal
import numpy as np
import openai
import pytest
import retrievers
import torch
from apis import ollama_client, url_of
from chats import SCENE
from marks import STANDIN_IS_SLOW
from pdfs import write_pdf
from PIL import Image
from reference import reference_of
from safetensors.torch import load_file, save_file
from serving import Server, asking, attached, noise
from transformers import AutoTokenizer
from user import variant_of

COSINE = 0.9999
TEXTS = ["The capital of China is Beijing.", "Grüße aus Köln 😀", " a", "Why is the sky blue? " * 90]
QUERY = "What is the capital of China?"
YES, NO = 300, 301
JUDGE = (
    "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query and the Instruct"
    ' provided. Note that the answer can only be "yes" or "no".<|im_end|>\n<|im_start|>user\n'
)
TEXT_TASK = "Given a web search query, retrieve relevant passages that answer the query"
VL_TASK = "Given a search query, retrieve relevant candidates that answer the query."
PICTURE = "<|vision_start|><|image_pad|><|vision_end|>"
QWENS_SIZES = {"size": {"shortest_edge": 4 * 32 * 32, "longest_edge": 1800 * 32 * 32}}


@pytest.fixture(scope="module")
def embedder_of(shared_folder):
    return lambda model: shared_folder(f"embedder-{model.name}", lambda out: retrievers.make_embedder(model, out))


@pytest.fixture(scope="module")
def reranker_of(shared_folder):
    return lambda model: shared_folder(
        f"reranker-{model.name}", lambda out: retrievers.make_reranker(model, out, YES, NO)
    )


@pytest.fixture(scope="module")
def embedder(embedder_of, tiny):
    """Untied, so that it has no output head at all."""
    return embedder_of(tiny("qwen3", tied=False))


@pytest.fixture(scope="module")
def server(module_user, embedder, embedder_of, reranker_of, tiny_qwen3, tiny_vl):
    models = [embedder, reranker_of(tiny_qwen3), embedder_of(tiny_vl), reranker_of(tiny_vl), tiny_qwen3]
    with Server(module_user, models, "--precision", "full", "--context", 3000) as running:
        running.reranker, running.vl_embedder, running.vl_reranker, running.chatter = map(str, models[1:])
        yield running


def sentence_model(folder):
    from sentence_transformers import SentenceTransformer  # Here, since it is slow to import.

    return SentenceTransformer(str(folder), device="cpu", local_files_only=True, model_kwargs={"dtype": torch.float32})


def assert_alike(found, expected):
    found, expected = np.array(found, ndmin=2), np.array(expected, ndmin=2)
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), 1, atol=1e-5)
    assert found.shape == expected.shape and (found * expected).sum(1).min() >= COSINE


def vectors_of(reply):
    assert [entry.index for entry in reply.data] == list(range(len(reply.data)))
    return [entry.embedding for entry in reply.data]


def vl_inputs(folder, prompt, images):
    return reference_of(folder).processor(
        text=prompt, images=images or None, return_tensors="pt", images_kwargs=QWENS_SIZES
    )


def vl_embedding(folder, user_turn, images=(), instruction="Represent the user's input."):
    """As Qwen's own code computes it."""
    prompt = (
        f"<|im_start|>system\n{instruction}<|im_end|>\n<|im_start|>user\n{user_turn}<|im_end|>\n<|im_start|>assistant\n"
    )
    inputs = vl_inputs(folder, prompt, list(images))
    hidden = reference_of(folder).model.model(**inputs).last_hidden_state[0, -1]
    return inputs["input_ids"][0].tolist(), torch.nn.functional.normalize(hidden, dim=0).detach().numpy()


def score_of(folder, inputs, yes=YES, no=NO):
    logits = reference_of(folder).model(**inputs).logits[0, -1]
    return torch.sigmoid(logits[yes] - logits[no]).item()


def text_score(folder, query, document, task=TEXT_TASK, cut_to=None, **tokens):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    start = tokenizer.encode(f"{JUDGE}<Instruct>: {task}\n<Query>: {query}\n<Document>: {document}")
    end = tokenizer.encode("<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n")
    ids = start[: cut_to and cut_to - len(end)] + end
    return score_of(folder, {"input_ids": torch.tensor([ids])}, **tokens)


def scores_in(reply):
    ranked = [result["relevance_score"] for result in reply["results"]]
    assert ranked == sorted(ranked, reverse=True)
    return [result["relevance_score"] for result in sorted(reply["results"], key=lambda result: result["index"])]


@STANDIN_IS_SLOW
def test_text_embeddings_are_sentence_transformers(model_of, embedder_of):
    folder = embedder_of(model_of("qwen3"))
    reference = sentence_model(folder)
    with foveal.Model(folder, precision="full") as model:
        assert_alike(model.embed(TEXTS), reference.encode(TEXTS))
        assert_alike(model.embed(TEXTS, query=True), reference.encode_query(TEXTS))
        assert_alike(
            model.embed(QUERY, instruction="Find it"), reference.encode(QUERY, prompt="Instruct: Find it\nQuery:")
        )
        assert_alike(
            model.embed(TEXTS, dimensions=32), reference.encode(TEXTS, truncate_dim=32, normalize_embeddings=True)
        )
    reference.max_seq_length = 64
    with foveal.Model(folder, precision="full", context=64) as model:
        assert_alike(model.embed(TEXTS, truncate=True), reference.encode(TEXTS))
        with pytest.raises(foveal.ContextError, match="past the limit of 64"):
            model.embed(TEXTS)


@STANDIN_IS_SLOW
def test_pictures_are_embedded_as_in_qwens_code(user, model_of, embedder_of, tmp_path):
    folder = embedder_of(model_of("vl"))
    small, large = tmp_path / "small.png", tmp_path / "large.png"
    small.write_bytes(noise(0, 70, 90))
    Image.open(SCENE).resize((1700, 1300)).save(large)
    for arguments, expected in [
        ([small, "-p", "A house"], vl_embedding(folder, PICTURE + "A house", [Image.open(small)])),
        ([large, "--instruction", " Find it "], vl_embedding(folder, PICTURE, [Image.open(large)], "Find it.")),
        (["-p", QUERY, "--instruction", "找到它。"], vl_embedding(folder, QUERY, instruction="找到它。")),
    ]:
        found = user.json("embed", folder, *arguments, "--precision", "full")
        assert found["prompt_token_ids"] == expected[0]
        assert_alike(found["embedding"], expected[1])


@STANDIN_IS_SLOW
def test_scores_are_transformers(model_of, reranker_of):
    text, vl = reranker_of(model_of("qwen3")), reranker_of(model_of("vl"))
    with foveal.Model(text, precision="full") as model:
        expected = [text_score(text, QUERY, document) for document in TEXTS]
        assert np.ptp(expected) > 0.03
        np.testing.assert_allclose(model.rerank(QUERY, TEXTS), expected, atol=0.01)
        np.testing.assert_allclose(
            model.rerank(QUERY, TEXTS[:1], instruction="Find"), text_score(text, QUERY, TEXTS[0], "Find"), atol=0.01
        )
    with foveal.Model(vl, precision="full") as model:
        layout = f"{JUDGE}<Instruct>: {VL_TASK}<Query>:{QUERY}\n<Document>:{{}}<|im_end|>\n<|im_start|>assistant\n"
        cases = [(PICTURE + "A house", [Image.open(SCENE)]), (TEXTS[0], []), ("NULL", [])]
        expected = [score_of(vl, vl_inputs(vl, layout.format(shown), images)) for shown, images in cases]
        np.testing.assert_allclose(model.rerank(QUERY, [(SCENE, "A house"), TEXTS[0], ""]), expected, atol=0.01)


def test_a_reranker_without_its_files_is_named_by_its_task(standin):
    folder = standin("Qwen3-0.6B", "--tiny")
    with foveal.Model(folder, precision="full", task="rerank") as model:
        assert model.rerank(QUERY, TEXTS[:1])[0] == pytest.approx(
            text_score(folder, QUERY, TEXTS[0], yes=9693, no=2152), abs=0.01
        )


def test_every_client_gets_the_same_vectors(server, user, embedder, tmp_path):
    create = server.lenient.embeddings.create
    reply = server.client.embeddings.create(model=server.model, input=TEXTS, encoding_format="float")
    expected = np.float32(vectors_of(reply))
    assert_alike(expected, sentence_model(embedder).encode(TEXTS))
    ids = AutoTokenizer.from_pretrained(embedder)(TEXTS)["input_ids"]
    assert reply.usage.prompt_tokens == sum(map(len, ids))
    assert server.post("/tokenize", model=server.model, prompt=TEXTS[0])["tokens"] == ids[0]
    (tmp_path / "passage.txt").write_text("\ufeff" + TEXTS[1] + "\r\n")
    with ollama_client(server) as llama:
        for found, rows in [
            (vectors_of(create(model=server.model, input=TEXTS)), expected),  # The client asks for base64.
            (vectors_of(create(model=server.model, input=ids)), expected),
            (vectors_of(create(model=server.model, input=TEXTS[2])), expected[2:3]),
            (llama.embed(server.model, TEXTS).embeddings, expected),
            (llama.embeddings(server.model, TEXTS[0]).embedding, expected[0]),
            (json.loads(user.run("embed", embedder, "passage.txt", "--precision", "full").stdout), expected[1]),
        ]:
            np.testing.assert_array_equal(np.float32(found), rows)
        assert len(llama.embed(server.model, "a", dimensions=32).embeddings[0]) == 32
        assert llama.embed(server.model, ["sky " * 4000, "😀 " * 400_000]).prompt_eval_count == 2 * 3000


def test_an_empty_passage_and_an_activation_past_float16(embedder, tmp_path):
    """Qwen3-Embedding-8B has such an activation after some first words."""
    folder = shutil.copytree(embedder, tmp_path / "massive")
    tensors = load_file(folder / "model.safetensors")
    tensors["layers.2.mlp.down_proj.weight"][5] *= 2**20
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    texts = ["", "importance of life"]
    for model in (embedder, folder):
        with foveal.Model(model, precision="full") as ours:
            assert_alike(ours.embed(texts), sentence_model(model).encode(texts))


def test_a_tower_embedder_needs_no_head_whatever_its_config_says(user, embedder_of, tiny_vl, tmp_path):
    tied = embedder_of(tiny_vl)
    assert "lm_head.weight" not in load_file(tied / "model.safetensors")
    text_config = json.loads((tied / "config.json").read_text())["text_config"] | {"tie_word_embeddings": False}
    untied = variant_of(tied, tmp_path / "untied", tie_word_embeddings=False, text_config=text_config)
    assert user.json("embed", untied, "-p", "a")["embedding"] == user.json("embed", tied, "-p", "a")["embedding"]


def test_ranks_give_one_ranks_vector(user, embedder):
    one, two = (
        user.json("embed", embedder, "-p", QUERY, "--precision", "full", "--tensor-parallel", ranks) for ranks in (1, 2)
    )
    assert_alike(two["embedding"], one["embedding"])


def test_control_tokens_in_a_passage_stay_text(user, embedder):
    ids = user.json("embed", embedder, "-p", "a<|endoftext|>b")["prompt_token_ids"]
    assert ids.count(ids[-1]) == 1


def test_the_routes_take_pictures(server):
    _, expected = vl_embedding(Path(server.vl_embedder), PICTURE + "A house", [Image.open(SCENE)], "Find it.")
    messages = [
        {"role": "system", "content": "Find it"},
        *asking(attached(SCENE), "A house"),
        {"role": "assistant", "content": ""},
    ]
    for body in [
        {"messages": messages, "continue_final_message": True},
        {"input": [{"image": url_of(SCENE.read_bytes()), "text": "A house"}], "instruction": "Find it"},
    ]:
        assert_alike(server.post("/v1/embeddings", model=server.vl_embedder, **body)["data"][0]["embedding"], expected)
    documents = [{"content": [attached(noise(seed))]} for seed in range(3)]
    assert len(set(scores_in(server.post("/v1/rerank", model=server.vl_reranker, query="?", documents=documents)))) == 3


def test_candidates_share_their_prefix_and_lose_only_their_end(server):
    query = "Which of these is about the sky? " * 20
    reply = server.post("/v1/rerank", query=query, documents=TEXTS)
    assert reply["model"] == server.reranker and [result["document"]["text"] for result in reply["results"]] == [
        TEXTS[result["index"]] for result in reply["results"]
    ]
    shared = len(
        AutoTokenizer.from_pretrained(server.reranker).encode(f"{JUDGE}<Instruct>: {TEXT_TASK}\n<Query>: {query}")
    )
    assert reply["usage"]["prompt_tokens_details"]["cached_tokens"] >= 3 * (shared - 16)
    top = server.post("/v1/rerank", query=query, documents=TEXTS, top_n=2, return_documents=False)["results"]
    assert top == [{key: result[key] for key in ("index", "relevance_score")} for result in reply["results"][:2]]

    cut = server.post("/v1/rerank", query=QUERY, documents=TEXTS[3:], truncate_prompt_tokens=400)
    assert cut["usage"]["prompt_tokens"] == 400 and "lost its last" in cut["notices"][0]
    assert scores_in(cut)[0] == pytest.approx(text_score(Path(server.reranker), QUERY, TEXTS[3], cut_to=400), abs=0.01)
    assert (
        server.refusal(400, {"query": query, "documents": ["a"], "truncate_prompt_tokens": 300}, "/v1/rerank").code
        == "context_length_exceeded"
    )


def test_a_reranker_scores_and_generates_in_one_batch(server):
    alone = scores_in(server.post("/v1/rerank", query=QUERY, documents=TEXTS))
    expected = server.chat("Hi", model=server.chatter, max_tokens=300, temperature=0, extra_body={"ignore_eos": True})
    chunks = server.chat(
        "Hi", model=server.reranker, max_tokens=300, temperature=0, stream=True, extra_body={"ignore_eos": True}
    )
    assert scores_in(server.post("/v1/rerank", query=QUERY, documents=TEXTS)) == alone
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == expected.choices[0].message.content


@pytest.mark.parametrize(
    "change, said",
    [
        ({"input": []}, "input is empty"),
        ({"input": None}, "input must be"),
        ({"input": ["a"] * 2049}, "limit of 2048"),
        ({"input": [10**6]}, "run from 0 to"),
        ({"input": "sky " * 4000}, "`truncate`"),
        ({"dimensions": 129}, "have 128"),
        ({"encoding_format": "int8"}, "float or base64"),
        ({"normalize": False}, "normalize"),
        ({"input": [{"image": url_of(noise(0))}]}, "reads only text"),
    ],
)
def test_a_bad_embedding_request_is_refused(server, change, said):
    assert said in server.refusal(400, {"input": "a"} | change, "/v1/embeddings").message


def test_a_model_is_held_to_its_task(server, user, embedder, tiny_qwen3, tmp_path):
    with pytest.raises(openai.BadRequestError, match="generates no text"):
        server.chat("Hi")
    assert "--task embed" in server.refusal(400, {"model": server.chatter, "input": "a"}, "/v1/embeddings").message
    assert (
        "--task rerank"
        in server.refusal(400, {"model": server.model, "query": "a", "documents": ["b"]}, "/v1/rerank").message
    )
    assert [entry.task for entry in server.client.models.list()] == [
        "embedding",
        "rerank",
        "embedding",
        "rerank",
        "chat",
    ]
    assert "not marked as an embedder" in user.json("embed", tiny_qwen3, "-p", "a")["notices"][0]

    assert "--task embed" in user.error(2, "run", embedder, "-p", "a", "--task", "generate")

    other = shutil.copytree(embedder, tmp_path / "other")
    retrievers.write_modules(other, "models.Transformer", "models.Pooling", "models.Dense")
    assert "models.Dense" in user.error(2, "embed", other, "-p", "a")
    retrievers.write_json(other / "1_Pooling/config.json", {"pooling_mode_mean_tokens": True})
    assert "another pooling" in user.error(2, "embed", other, "-p", "a")


def test_a_batch_embeds_and_scores_pages_and_requests(user, server, embedder, tmp_path):
    def results(name):
        return [json.loads(line) for line in (tmp_path / name).read_text().splitlines()]

    pdf, options = write_pdf(tmp_path / "a.pdf", 3), ["--precision", "full", "--max-image-tokens", 64]
    job = ["batch", server.vl_embedder, pdf, "--pages", "1-2", "-o", "pages.jsonl", "--csv", "pages.csv", *options]
    user.run(*job)
    assert (
        results("pages.jsonl")[1]["embedding"]
        == user.json("embed", server.vl_embedder, pdf, "--pages", 2, *options)["embedding"]
    )
    assert "0 are left" in user.run(*job).stderr and "embedding" in (tmp_path / "pages.csv").read_text()
    assert "another prompt" in user.error(2, *job, "--dimensions", 64)

    user.run("batch", server.vl_reranker, SCENE, "--task", "rerank", "-p", QUERY, "-o", "scores.jsonl", *options[:2])
    ranked = server.post("/v1/rerank", model=server.vl_reranker, query=QUERY, documents=[attached(SCENE)])
    assert results("scores.jsonl")[0]["score"] == scores_in(ranked)[0]

    (tmp_path / "in.jsonl").write_text(
        json.dumps({"custom_id": "a", "url": "/v1/embeddings", "body": {"input": TEXTS}})
    )
    user.run("batch", embedder, "in.jsonl", "-o", "out.jsonl", "--csv", "out.csv", *options)
    assert results("out.jsonl")[0]["response"]["body"]["data"] == server.post("/v1/embeddings", input=TEXTS)["data"]
