#pragma once

#include "prompt/processor/retrieval_format.h"

// Qwen3-VL-Embedding and Qwen3-VL-Reranker are Qwen3-VL, read at the last token of these prompts. Qwen's code for them
// sizes pictures by its own range of 4 to 1,800 tokens, and not by the processor's.

namespace foveal::qwen3_vl {

inline constexpr RetrievalFormat::Layout kEmbeddingLayout = {
    "<|im_start|>system\n{instruction}<|im_end|>\n<|im_start|>user\n{passage}<|im_end|>\n<|im_start|>assistant\n",
    "Represent the user's input."};

inline constexpr RetrievalFormat kRetrievalFormat = {
    .passage = kEmbeddingLayout,
    .query = kEmbeddingLayout,
    .rerank = {"<|im_start|>system\nJudge whether the Document meets the requirements based on the Query and the "
               "Instruct provided. Note that the answer can only be \"yes\" or \"no\".<|im_end|>\n<|im_start|>user\n"
               "<Instruct>: {instruction}<Query>:{query}\n<Document>:{passage}<|im_end|>\n<|im_start|>assistant\n",
               "Given a search query, retrieve relevant candidates that answer the query."},
    .takes_prompt_as_instruction = true,
    .ends_instruction_with_stop = true,
    .nothing = "NULL",
    .min_pixels = 4 * 32 * 32,
    .max_pixels = 1800 * 32 * 32,
    .fps = 1,
    .max_frames = 64,
};

}  // namespace foveal::qwen3_vl
