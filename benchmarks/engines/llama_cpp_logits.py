"""llama.cpp's logits for a given text, through the Python binding that its source comes with."""

import ctypes
import importlib
import itertools
import os
import sys
from typing import Self

import numpy as np
import torch
from work import THREADS

from engines.llama_cpp import GgufFiles

CONTEXT = 1024


class LlamaCppDecoder:
    def __init__(self, files: GgufFiles, quantization: str) -> None:
        os.environ["LLAMA_CPP_LIB_PATH"] = str(files.programs)
        sys.path += [str(files.source.parents[1]), str(files.packages)]
        self.api = importlib.import_module("llama_cpp")
        self.path = files.decoder(quantization)

    def __enter__(self) -> Self:
        options = {"n_ctx": CONTEXT, "n_batch": CONTEXT, "n_threads": THREADS, "n_threads_batch": THREADS}
        self.model = self.api.Llama(str(self.path), flash_attn=True, verbose=False, **options)
        return self

    def __exit__(self, *_: object) -> None:
        self.model.close()

    def logits(self, ids: list[int], image_token: int | None, features: torch.Tensor | None, last: int) -> torch.Tensor:
        """Those after each of the `last` tokens. The rows of `features` take the places of the image tokens."""
        api, context = self.api, self.model.ctx
        api.llama_memory_clear(api.llama_get_memory(context), True)
        for is_image, places in itertools.groupby(range(len(ids)), lambda place: ids[place] == image_token):
            run = list(places)
            batch = api.llama_batch_init(len(run), self.model.n_embd() if is_image else 0, 1)
            batch.n_tokens = len(run)
            for i, place in enumerate(run):
                batch.pos[i], batch.n_seq_id[i], batch.seq_id[i][0] = place, 1, 0
                batch.logits[i] = place >= len(ids) - last
                if not is_image:
                    batch.token[i] = ids[place]
            if is_image:
                assert features is not None
                rows, features = features[: len(run)].contiguous(), features[len(run) :]
                ctypes.memmove(batch.embd, rows.data_ptr(), rows.nbytes)
            if api.llama_decode(context, batch) != 0:
                sys.exit("llama.cpp could not decode the text")
            api.llama_batch_free(batch)
        return torch.tensor(np.ctypeslib.as_array(api.llama_get_logits(context), (last, self.model.n_vocab())))
