"""Writes arrays with tensorstore itself, in forms that orbax-checkpoint's options do not reach."""

import json

import tensorstore as ts


def zarr3_grid(chunk, **fields):
    return {"chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunk}}} | fields


def in_shards(chunk):
    inner = {"chunk_shape": chunk, "codecs": ["bytes", "zstd", "crc32c"], "index_location": "start"}
    return zarr3_grid([2 * size for size in chunk], codecs=[{"name": "sharding_indexed", "configuration": inner}])


def zarr2_grid(chunk):
    return {"chunks": chunk, "compressor": None, "dimension_separator": "/", "dtype": "bfloat16", "fill_value": 0}


# Each is a driver, and its metadata for a shape of chunks.
FORMS = {
    "shards": ("zarr3", in_shards),
    "raw": ("zarr3", lambda chunk: zarr3_grid(chunk, chunk_key_encoding={"name": "v2"})),
    "zarr2": ("zarr", zarr2_grid),
}


def write_tree(items, arrays, form, ocdbt, transaction=None):
    """`ocdbt` is its config, or None for plain files."""
    driver, metadata_of = FORMS[form]
    items.mkdir(parents=True)
    base = f"file://{items}/"
    store = ts.KvStore.open(base if ocdbt is None else {"driver": "ocdbt", "base": base, "config": ocdbt}).result()
    for name, array in arrays.items():
        metadata = {"shape": array.shape} | metadata_of([max(1, size // 3) for size in array.shape])
        spec = {"driver": driver, "metadata": metadata, "dtype": "bfloat16"}
        ts.open(spec, kvstore=store / f"{name}/", create=True, transaction=transaction).result().write(array).result()
    tree = {name: {"key_metadata": [{"key": key} for key in name.split(".")], "value_metadata": {}} for name in arrays}
    (items / "_METADATA").write_text(json.dumps({"tree_metadata": tree, "use_ocdbt": ocdbt is not None}))
