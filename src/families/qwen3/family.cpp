// Qwen3 (arXiv 2505.09388): Llama's decoder with an RMSNorm on each query and key head, and with experts in its larger
// models.
#include "families/family.h"

#include "families/decoder_config.h"
#include "families/qwen3/answer_format.h"
#include "families/qwen3/gguf.h"

namespace foveal {
namespace qwen3 {
namespace {

// The fields of transformers' Qwen3Config and Qwen3MoeConfig that a config.json may leave out.
constexpr const char* kDenseDefaults = R"({
    "vocab_size": 151936, "hidden_size": 4096, "intermediate_size": 22016, "num_hidden_layers": 32,
    "num_attention_heads": 32, "num_key_value_heads": 32, "head_dim": 128, "max_position_embeddings": 32768,
    "rope_theta": 10000, "sliding_window": 4096, "max_window_layers": 28})";
constexpr const char* kMoeDefaults = R"({
    "vocab_size": 151936, "hidden_size": 2048, "intermediate_size": 6144, "num_hidden_layers": 24,
    "num_attention_heads": 32, "num_key_value_heads": 4, "max_position_embeddings": 32768, "rope_theta": 10000,
    "sliding_window": 4096, "num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 768})";

// Qwen3-Embedding and Qwen3-Reranker (arXiv 2506.05176) are this decoder, read at the last token of these prompts.
constexpr std::string_view kSearch = "Given a web search query, retrieve relevant passages that answer the query";
constexpr RetrievalFormat kRetrievalFormat = {
    .query = {"Instruct: {instruction}\nQuery:{passage}", kSearch},
    .rerank = {"<|im_start|>system\nJudge whether the Document meets the requirements based on the Query and the "
               "Instruct provided. Note that the answer can only be \"yes\" or \"no\".<|im_end|>\n<|im_start|>user\n"
               "<Instruct>: {instruction}\n<Query>: {query}\n<Document>: {passage}<|im_end|>\n"
               "<|im_start|>assistant\n<think>\n\n</think>\n\n",
               kSearch},
};

Architecture read_config(const Settings& given) {
  const bool has_experts = given.get<std::string>("model_type") == "qwen3_moe";
  const Settings config = given.with_defaults(has_experts ? kMoeDefaults : kDenseDefaults);
  return read_decoder(config, config, {.head_norms = true, .has_experts = has_experts, .may_slide_window = true});
}

}  // namespace
}  // namespace qwen3

extern const Family kQwen3 = {
    .name = "Qwen3",
    .model_types = {"qwen3", "qwen3_moe"},
    .read_config = qwen3::read_config,
    .tensor_names = {.orbax = orbax::decoder_names("model.", "")},
    .gguf = {.architectures = {"qwen3", "qwen3moe"}, .pre_tokenizer = "qwen2", .translate = qwen3::translate_gguf},
    .answer_format = qwen3::kAnswerFormat,
    .retrieval_format = qwen3::kRetrievalFormat,
};

}  // namespace foveal
