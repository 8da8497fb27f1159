#include "families/llama/config.h"

#include "families/decoder_config.h"

namespace foveal::llama {

const char* const kDefaults = R"({
    "vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32,
    "num_attention_heads": 32, "max_position_embeddings": 2048, "rope_theta": 10000, "eos_token_id": 2})";

Architecture read_config(const Settings& given) {
  const Settings config = given.with_defaults(kDefaults);
  return read_decoder(config, config, {.may_have_mlp_bias = true});
}

}  // namespace foveal::llama
