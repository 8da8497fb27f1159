#include "checkpoint/gguf/tokenizer_files.h"

#include <algorithm>
#include <set>

#include "base/error.h"

namespace foveal::gguf {
namespace {

enum TokenType { kNormalToken = 1, kUnknownToken, kControlToken, kUserDefinedToken, kUnusedToken };

/// A GGUF only names the steps that come before BPE.
struct PreTokenizer {
  std::string_view name;
  std::string_view tokenizer_class;  ///< One of transformers' classes that bring their own steps.
  std::string_view split;            ///< Otherwise this pattern cuts the text.
  bool takes_whole_words = false;    ///< Such a one also starts a text with its first token by default.
};

constexpr std::string_view kWordsAndThreeDigits =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+)"
    R"(|\s+(?!\S)|\s+)";

constexpr PreTokenizer kPreTokenizers[] = {
    {"qwen2", "Qwen2Tokenizer"},
    {"deepseek-r1-qwen", "Qwen2Tokenizer"},
    {"qwen35", "Qwen3_5Tokenizer"},
    {"gpt-2", "GPT2Tokenizer"},
    {"granite-docling", "GPT2Tokenizer"},
    {"smollm", "GPT2Tokenizer"},  // llama.cpp also splits off digits, and transformers does not.
    {.name = "llama-bpe", .split = kWordsAndThreeDigits, .takes_whole_words = true},
    {.name = "llama3", .split = kWordsAndThreeDigits, .takes_whole_words = true},
    {.name = "smaug-bpe", .split = kWordsAndThreeDigits},
    {.name = "dbrx", .split = kWordsAndThreeDigits},
};

const PreTokenizer& pre_tokenizer_of(const ModelFile& model) {
  const Settings& metadata = model.metadata();
  if (metadata.get<std::string>("tokenizer.ggml.model") != "gpt2") {
    metadata.refuse_field("tokenizer.ggml.model", "\"gpt2\"; use a model with a byte-level BPE tokenizer");
  }
  const auto name = metadata.get<std::string>("tokenizer.ggml.pre", "default");
  const auto* found = std::ranges::find(kPreTokenizers, name, &PreTokenizer::name);
  if (found != std::end(kPreTokenizers)) return *found;
  refuse("{} has the pre-tokenizer {:.60}, which foveal does not know; use the model's safetensors release",
         model.name(), Json(name).dump());
}

/// `purpose` is such as "bos".
std::optional<int> special_token(const ModelFile& model, std::string_view purpose, const Strings& tokens) {
  const std::string key = fmt::format("tokenizer.ggml.{}_token_id", purpose);
  const std::optional<int> id = model.metadata().find<int>(key);
  if (id && (*id < 0 || *id >= std::ssize(tokens.items))) model.metadata().refuse_field(key, "one of the tokens");
  return id;
}

std::vector<int> token_types(const ModelFile& model, const Strings& tokens) {
  std::vector<int> types = model.header().integers("tokenizer.ggml.token_type");
  if (types.size() != tokens.items.size())
    refuse_damaged_file(model.path(), "its tokens and their types differ in number");
  return types;
}

/// Building `Json` for 450,000 strings would double the time to start.
void append_quoted(std::string_view text, std::string& out) {
  out += '"';
  for (const char letter : text) {
    if (static_cast<unsigned char>(letter) < ' ') {
      out += fmt::format("\\u{:04x}", static_cast<int>(letter));
      continue;
    }
    if (letter == '"' || letter == '\\') out += '\\';
    out += letter;
  }
  out += '"';
}

void append_comma_unless_first(std::string& out) {
  if (out.back() != '[' && out.back() != '{') out += ',';
}

Json pre_tokenizer_json(const PreTokenizer& pre) {
  const Json split = {{"type", "Split"}, {"behavior", "Isolated"}, {"pattern", {{"Regex", pre.split}}}};
  const Json bytes = {{"type", "ByteLevel"}, {"use_regex", false}};
  return {{"type", "Sequence"}, {"pretokenizers", {split, bytes}}};
}

Json post_processor_json(const ModelFile& model, const PreTokenizer& pre, const Strings& tokens) {
  Json step = {{"type", "TemplateProcessing"}};
  const auto add = [&](const std::string& purpose, bool by_default) {
    const std::optional<int> id = special_token(model, purpose, tokens);
    if (!id || !model.metadata().get(fmt::format("tokenizer.ggml.add_{}_token", purpose), by_default)) return;
    step["single"].push_back({{"SpecialToken", {{"id", purpose}}}});
    step["special_tokens"][purpose]["ids"].push_back(*id);
  };
  add("bos", pre.takes_whole_words);
  step["single"].push_back({{"Sequence", {{"id", "A"}}}});
  add("eos", false);
  return step;
}

}  // namespace

void check_tokenizer(const ModelFile& model) {
  pre_tokenizer_of(model);
  for (const char* key : {"tokenizer.ggml.tokens", "tokenizer.ggml.token_type", "tokenizer.ggml.merges"}) {
    if (!model.header().lists.contains(key)) refuse("{} lacks the list {}; convert the model again", model.name(), key);
  }
}

std::string write_tokenizer_json(const ModelFile& model) {
  const PreTokenizer& pre = pre_tokenizer_of(model);
  const Strings tokens = model.header().strings("tokenizer.ggml.tokens");
  const std::vector<int> types = token_types(model, tokens);
  const auto is_added = [](int type) { return type == kControlToken || type == kUserDefinedToken; };
  std::string text = fmt::format(R"({{"pre_tokenizer":{},"post_processor":{},"added_tokens":[)",
                                 pre_tokenizer_json(pre).dump(), post_processor_json(model, pre, tokens).dump());
  // Added tokens that lie among BPE's own may take part in its merges.
  std::size_t bpe_tokens = 0;
  for (std::size_t id = 0; id < types.size(); ++id) {
    if (types[id] == kNormalToken) bpe_tokens = id + 1;
    if (!is_added(types[id])) continue;
    append_comma_unless_first(text);
    text += fmt::format(R"({{"id":{},"special":{},"normalized":false,"content":)", id, types[id] == kControlToken);
    append_quoted(tokens.items[id], text);
    text += '}';
  }
  text += fmt::format(R"(],"model":{{"ignore_merges":{},"vocab":{{)", pre.takes_whole_words);
  for (std::size_t id = 0; id < bpe_tokens; ++id) {
    if (types[id] == kUnusedToken) continue;
    append_comma_unless_first(text);
    append_quoted(tokens.items[id], text);
    (text += ':') += std::to_string(id);
  }
  text += R"(},"merges":[)";
  const Strings merges = model.header().strings("tokenizer.ggml.merges");
  for (const std::string_view merge : merges.items) {
    append_comma_unless_first(text);
    append_quoted(merge, text);
  }
  text += "]}}";
  return text;
}

Json tokenizer_config(const ModelFile& model) {
  Json config = {{"tokenizer_class", pre_tokenizer_of(model).tokenizer_class}};
  const Strings tokens = model.header().strings("tokenizer.ggml.tokens");
  for (const auto& [name, purpose] : {std::pair("bos_token", "bos"), {"eos_token", "eos"}, {"pad_token", "padding"}}) {
    if (const std::optional<int> id = special_token(model, purpose, tokens)) config[name] = tokens.items[*id];
  }
  for (const auto& [purpose, key] :
       {std::pair("default", "tokenizer.chat_template"), {"tool_use", "tokenizer.chat_template.tool_use"}}) {
    if (model.metadata().has(key)) config["chat_template"][purpose] = model.metadata().get<std::string>(key);
  }
  return config;
}

// A GGUF keeps only one of generation_config.json's end tokens. llama.cpp knows the others by their text.
std::vector<int> end_tokens(const ModelFile& model) {
  constexpr std::string_view kEnds[] = {"<|im_end|>", "<|endoftext|>", "<|end_of_text|>",
                                        "<|eot_id|>", "<|eom_id|>",    "<end_of_utterance>"};
  const Strings tokens = model.header().strings("tokenizer.ggml.tokens");
  const std::vector<int> types = token_types(model, tokens);
  std::vector<int> ends;
  for (const char* purpose : {"eos", "eot", "eom"}) {
    if (const std::optional<int> id = special_token(model, purpose, tokens)) ends.push_back(*id);
  }
  const std::vector<int> listed = model.header().integers("tokenizer.ggml.eos_token_ids");
  const std::set<int> of_ollama(listed.begin(), listed.end());
  for (int id = 0; id < std::ssize(types); ++id) {
    const bool is_end =
        of_ollama.contains(id) || (types[id] == kControlToken && std::ranges::count(kEnds, tokens.items[id]) > 0);
    if (is_end && std::ranges::count(ends, id) == 0 && std::ssize(ends) < 64) ends.push_back(id);
  }
  return ends;
}

}  // namespace foveal::gguf
