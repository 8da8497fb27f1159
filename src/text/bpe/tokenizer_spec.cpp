#include "text/bpe/tokenizer_spec.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <unordered_map>

#include "base/error.h"
#include "base/settings.h"
#include "text/bpe/vocabulary_files.h"
#include "text/special_tokens.h"

namespace foveal {
namespace {

constexpr std::string_view kQwen2Words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
/// Combining marks join letters, which keeps the words of Thai and Indic scripts whole.
constexpr std::string_view kWordsWithMarks =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*)"
    R"(|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kGpt2Words = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

[[noreturn]] void unsupported(std::string_view source, std::string_view what) {
  refuse("{} asks for {}, which foveal does not implement; use a model with a plain byte-level BPE tokenizer", source,
         what);
}

/// Null where there is no such field.
const Json& field(const Json& object, std::string_view key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

bool is_set(const Json& value) { return !value.is_null() && value != false && value != Json("") && value != 0; }

std::string type_of(const Json& step) { return field(step, "type").dump(); }

/// The steps of a pipeline stage, with Sequences opened.
void collect_steps(const Json& stage, std::string_view list_key, std::vector<const Json*>& steps) {
  if (field(stage, "type") == "Sequence") {
    for (const Json& step : field(stage, list_key)) collect_steps(step, list_key, steps);
  } else if (!stage.is_null()) {
    steps.push_back(&stage);
  }
}

std::vector<const Json*> steps_of(const Json& stage, std::string_view list_key) {
  std::vector<const Json*> steps;
  collect_steps(stage, list_key, steps);
  return steps;
}

void check_model(const Json& model, std::string_view source) {
  if (model.contains("type") && model["type"] != "BPE") unsupported(source, "the model " + type_of(model));
  if (is_set(field(model, "byte_fallback"))) unsupported(source, "SentencePiece's byte_fallback");
  for (const char* option : {"dropout", "continuing_subword_prefix", "end_of_word_suffix"}) {
    if (is_set(field(model, option))) unsupported(source, fmt::format("the BPE option {}", option));
  }
}

void read_post_processor(const Json& stage, std::string_view source, TokenizerSpec& spec) {
  for (const Json* step : steps_of(stage, "processors")) {
    if (field(*step, "type") == "ByteLevel") continue;
    const Json& pieces = field(*step, "single");
    const auto is_text = [](const Json& piece) { return piece.contains("Sequence"); };
    if (field(*step, "type") != "TemplateProcessing" || !pieces.is_array()) {
      unsupported(source, "the post-processor " + type_of(*step));
    }
    if (std::ranges::count_if(pieces, is_text) != 1)
      unsupported(source, "a post-processor that drops or repeats the text");
    for (std::vector<TokenId>* tokens = &spec.start_tokens; const Json& piece : pieces) {
      if (is_text(piece)) tokens = &spec.closing_tokens;
      const Json& name = field(field(piece, "SpecialToken"), "id");
      if (!name.is_string()) continue;
      for (const Json& id : field(field(field(*step, "special_tokens"), name.get_ref<const std::string&>()), "ids")) {
        tokens->push_back(checked_token_id(id, source));
      }
    }
  }
}

void read_normalizer(const Json& stage, std::string_view source, TokenizerSpec& spec) {
  for (const Json* step : steps_of(stage, "normalizers")) {
    if (field(*step, "type") != "NFC") unsupported(source, "the normalizer " + type_of(*step));
    spec.nfc = true;
  }
}

std::string split_pattern(const Json& step, std::string_view source) {
  if (field(step, "type") == "Digits") return is_set(field(step, "individual_digits")) ? "\\p{N}" : "\\p{N}+";
  if (field(step, "type") != "Split") unsupported(source, "the pre-tokenizer " + type_of(step));
  if (field(step, "behavior") != "Isolated") {
    unsupported(source, "the Split behavior " + field(step, "behavior").dump());
  }
  const Json& pattern = field(field(step, "pattern"), "Regex");
  if (!pattern.is_string()) unsupported(source, "a Split pattern that is no Regex");
  return pattern;
}

void read_pre_tokenizer(const Json& stage, std::string_view source, TokenizerSpec& spec) {
  const std::vector<const Json*> steps = steps_of(stage, "pretokenizers");
  for (const Json* step : steps) {
    if (step != steps.back() || field(*step, "type") != "ByteLevel") {
      spec.splitters.emplace_back(split_pattern(*step, source), source);
      continue;
    }
    if (is_set(field(*step, "add_prefix_space"))) unsupported(source, "add_prefix_space");
    if (field(*step, "use_regex") != false) spec.splitters.emplace_back(kGpt2Words, source);
    return;
  }
  unsupported(source, "a pre-tokenizer that does not end in ByteLevel");
}

/// Three of transformers' tokenizer classes bring their own pipeline, whatever the model, and ignore the one in
/// tokenizer.json. So a Digits step there never runs, and the file may be missing.
bool read_class_pipeline(const Settings& config, TokenizerSpec& spec) {
  const std::string name = config.get<std::string>("tokenizer_class", "");
  const bool joins_marks = name.starts_with("Qwen3_5Tokenizer");
  const bool is_qwen = joins_marks || name.starts_with("Qwen2Tokenizer");
  if (!is_qwen && !name.starts_with("GPT2Tokenizer")) return false;
  if (config.get("add_prefix_space", false)) unsupported(config.file(), "add_prefix_space");
  spec.nfc = is_qwen;
  const std::string usual(joins_marks ? kWordsWithMarks : is_qwen ? kQwen2Words : kGpt2Words);
  // Releases that name the older class give the pattern that they were trained with here, though that class ignores it.
  spec.splitters.emplace_back(is_qwen ? config.get("pretokenize_regex", usual) : usual, config.file());
  return true;
}

/// Gathers added tokens from every file that may list them. A later entry for the same text wins.
class AddedTokenList {
 public:
  void add(const Json& entry, const Json& id, std::string_view source) {
    const Json& text = field(entry, "content");
    if (!text.is_string()) refuse("{}: an added token lacks its \"content\"; download the model again", source);
    if (is_set(field(entry, "single_word"))) unsupported(source, "single_word matching of " + text.dump());
    if (!is_set(text)) return;
    const bool control = is_set(field(entry, "special"));
    const bool normalized = entry.contains("normalized") ? is_set(entry["normalized"]) : !control;
    tokens_[text] = {text,       checked_token_id(id, source),   control,
                     normalized, is_set(field(entry, "lstrip")), is_set(field(entry, "rstrip"))};
  }

  /// Tokens with a purpose are control tokens. One that no file has given an id takes the next.
  void add_special(const std::vector<SpecialToken>& specials, const SpelledVocabulary& vocabulary) {
    std::unordered_map<std::string_view, TokenId> ids;
    TokenId next_id = 0;
    for (const SpecialToken& special : specials) {
      if (!tokens_.contains(special.text) && ids.empty()) {
        ids.insert(vocabulary.tokens.begin(), vocabulary.tokens.end());
        for (const auto& [text, id] : ids) next_id = std::max(next_id, id + 1);
        for (const auto& [text, token] : tokens_) next_id = std::max(next_id, token.id + 1);
      }
      if (!tokens_.contains(special.text)) {
        tokens_[special.text] = {special.text, ids.contains(special.text) ? ids[special.text] : next_id++};
      }
      tokens_[special.text].control = true;
    }
  }

  std::vector<AddedToken> list() const {
    std::vector<AddedToken> tokens;
    tokens.reserve(tokens_.size());
    for (const auto& [text, token] : tokens_) tokens.push_back(token);
    return tokens;
  }

 private:
  std::map<std::string, AddedToken> tokens_;
};

Json number_or_text(const std::string& key) {
  unsigned number = 0;
  const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), number);
  return error == std::errc() && end == key.data() + key.size() ? Json(number) : Json(key);
}

std::vector<AddedToken> read_added_tokens(const ModelFiles& files, const Settings& config, const Json& tokenizer_json,
                                          const SpelledVocabulary& vocabulary) {
  AddedTokenList added;
  if (!config.has("added_tokens_decoder")) {
    const Settings legacy = files.settings_if_present("added_tokens.json");
    for (const auto& [text, id] : legacy.json().items()) added.add({{"content", text}}, id, legacy.file());
  }
  for (const Json& entry : field(tokenizer_json, "added_tokens")) {
    added.add(entry, field(entry, "id"), vocabulary.source);
  }
  for (const auto& [id, entry] : field(config.json(), "added_tokens_decoder").items()) {
    added.add(entry, number_or_text(id), config.file());
  }
  added.add_special(read_special_tokens(files, config), vocabulary);
  return added.list();
}

Json read_whole_tokenizer(const ModelFiles& files, const Settings& config, TokenizerSpec& spec) {
  Json file = read_tokenizer_json(files, spec.vocabulary);
  const std::string& source = spec.vocabulary.source;
  check_model(field(file, "model"), source);
  read_post_processor(field(file, "post_processor"), source, spec);
  if (!read_class_pipeline(config, spec)) {
    spec.vocabulary.takes_whole_words = is_set(field(field(file, "model"), "ignore_merges"));
    read_normalizer(field(file, "normalizer"), source, spec);
    read_pre_tokenizer(field(file, "pre_tokenizer"), source, spec);
  }
  return file;
}

void read_tokenizer_parts(const ModelFiles& files, const Settings& config, TokenizerSpec& spec) {
  if (!files.has("vocab.json")) {
    if (files.has("tokenizer.model")) unsupported(files.name(), "a SentencePiece tokenizer");
    refuse("{} has neither tokenizer.json nor vocab.json; add the model's tokenizer files", files.name());
  }
  if (!read_class_pipeline(config, spec)) {
    refuse(
        "{} names neither Qwen2Tokenizer nor GPT2Tokenizer as its \"tokenizer_class\"; add the model's tokenizer.json",
        config.file());
  }
  for (const char* option : {"add_bos_token", "add_eos_token"}) {
    if (config.get(option, false)) unsupported(config.file(), option);
  }
  spec.vocabulary = read_vocab_and_merges(files);
}

}  // namespace

TokenizerSpec read_tokenizer_spec(const ModelFiles& files) {
  const Settings config = files.settings_if_present("tokenizer_config.json");
  if (config.get("split_special_tokens", false)) unsupported(config.file(), "split_special_tokens");
  TokenizerSpec spec;
  Json tokenizer_json;
  if (files.has("tokenizer.json")) {
    tokenizer_json = read_whole_tokenizer(files, config, spec);
  } else {
    read_tokenizer_parts(files, config, spec);
  }
  if (spec.vocabulary.tokens.empty()) {
    refuse("the tokenizer in {} has no tokens; download the model again", files.name());
  }
  spec.added = read_added_tokens(files, config, tokenizer_json, spec.vocabulary);
  return spec;
}

}  // namespace foveal
