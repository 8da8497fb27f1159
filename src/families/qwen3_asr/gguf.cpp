#include "families/qwen3_asr/gguf.h"

#include "families/gguf_decoder.h"
#include "families/qwen3_omni/gguf.h"

namespace foveal::qwen3_asr {
namespace {

// The converter replaces the model's template with plain ChatML. But the model was trained on one system turn, even an
// empty one, and one user's turn that holds only the sounds.
constexpr std::string_view kChatTemplate = R"(<|im_start|>system
{% for content in messages | selectattr('role', 'eq', 'system') | map(attribute='content') %}
  {{- content if content is string else content | selectattr('type', 'eq', 'text') | map(attribute='text') | join }}
{%- endfor %}<|im_end|>
<|im_start|>user
{% for message in messages if message.content is not string %}
  {%- for part in message.content if part.type == 'audio' %}<|audio_start|><|audio_pad|><|audio_end|>{% endfor %}
{%- endfor %}<|im_end|>
{% if add_generation_prompt %}<|im_start|>assistant
{% endif %})";

}  // namespace

gguf::Translation translate_gguf(const gguf::ModelFile& model, const gguf::ModelFile* mmproj) {
  const Json text = read_gguf_decoder(model);
  require_whole_rope(model, text);
  gguf::Translation translation{.config = {{"model_type", "qwen3_asr"},
                                           {"tie_word_embeddings", text["tie_word_embeddings"]},
                                           {"text_config", text}},
                                .tensors = view_decoder(model, text, "thinker.model", "thinker.lm_head"),
                                .chat_template = kChatTemplate};
  qwen3_omni::add_gguf_audio_encoder(model, mmproj, translation);
  return translation;
}

}  // namespace foveal::qwen3_asr
