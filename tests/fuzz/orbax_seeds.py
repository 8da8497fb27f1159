"""orbax_seeds.py FOLDER writes inputs for orbax_fuzz. They are a few kB, so that most mutations hit structure."""

import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np
import tensorstore as ts
from tensorstore_trees import FORMS, write_tree

TOWER = "vision_encoder.Qwen3VLVisionEncoder_0"
TREES = [
    {"decoder.decoder_norm.scale": [7]},
    {"decoder.layers_1.moe_block.wi_1": [2, 2, 2]},
    {"decoder.layers.moe_block.wi": [2, 2, 1, 2]},
    {f"{TOWER}.blocks_0.attn.attn.{part}.kernel": [2, 1, 1] for part in ("query", "key", "value")},
    {f"{TOWER}.patch_embed.proj.kernel": [2, 1, 1, 2, 1]},
]
STORES = [
    None,
    {"compression": {"id": "zstd"}},
    {"compression": None, "max_decoded_node_bytes": 100, "max_inline_value_bytes": 8},
]

corpus = Path(sys.argv[1])
corpus.mkdir(parents=True, exist_ok=True)
for number, (shapes, form, store) in enumerate(itertools.product(TREES, FORMS, STORES)):
    with tempfile.TemporaryDirectory() as folder:
        items = Path(folder, "items")
        arrays = {name: np.ones(shape, ts.bfloat16.numpy_dtype) for name, shape in shapes.items()}
        with ts.Transaction() as transaction:
            write_tree(items, arrays, form, store, transaction)
        files = [path for path in items.rglob("*") if path.is_file()]
        fields = [field for path in files for field in (bytes(path.relative_to(items)), path.read_bytes())]
    (corpus / f"seed-{number}").write_bytes(b"".join(field + b"\n--\n" for field in fields))
