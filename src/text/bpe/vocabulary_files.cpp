#include "text/bpe/vocabulary_files.h"

#include "base/error.h"
#include "base/file.h"

namespace foveal {
namespace {

void add_merge(std::string_view line, SpelledVocabulary& vocabulary) {
  const std::size_t space = line.find(' ');
  if (space == std::string_view::npos) {
    refuse("{}: merge {} is not a pair of tokens; download the model again", vocabulary.source,
           vocabulary.merges.size() + 1);
  }
  vocabulary.merges.emplace_back(line.substr(0, space), line.substr(space + 1));
}

/// Builds a tree of everything but model.vocab and model.merges. As trees, they would take most of the start-up time.
class TokenizerJsonReader final : public nlohmann::json_sax<Json> {
 public:
  TokenizerJsonReader(Json& root, SpelledVocabulary& vocabulary) : root_(root), vocabulary_(vocabulary) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const Json::exception& /*why*/) override {
    return false;
  }

  bool key(string_t& name) override {
    key_ = name;
    return true;
  }

  bool string(string_t& value) override {
    if (place_ == kMerges) {
      add_merge(value, vocabulary_);
    } else if (place_ == kPair && halves_ < 2) {
      (halves_++ == 0 ? vocabulary_.merges.back().first : vocabulary_.merges.back().second) = value;
    } else {
      add(value);
    }
    return true;
  }

  bool start_object(std::size_t /*size*/) override {
    return at_model_key("vocab") ? enter(kVocab) : open(Json::object());
  }

  bool start_array(std::size_t /*size*/) override {
    if (place_ != kMerges) return at_model_key("merges") ? enter(kMerges) : open(Json::array());
    vocabulary_.merges.emplace_back();
    halves_ = 0;
    return enter(kPair);
  }

  bool end_object() override { return end_array(); }

  bool end_array() override {
    if (place_ == kTree) open_.pop_back();
    return enter(place_ == kPair ? kMerges : kTree);
  }

 private:
  enum Place { kTree, kVocab, kMerges, kPair };

  bool at_model_key(std::string_view name) const {
    return place_ == kTree && open_.size() == 2 && in_model_ && key_ == name;
  }

  bool enter(Place place) {
    place_ = place;
    return true;
  }

  bool open(Json container) {
    if (open_.size() == 1) in_model_ = key_ == "model";
    add(std::move(container));
    open_.push_back(last_);
    return open_.size() <= kMaxJsonDepth;
  }

  bool add(Json value) {
    if (place_ == kVocab) {
      vocabulary_.tokens.emplace_back(key_, checked_token_id(value, vocabulary_.source));
    } else if (place_ != kTree) {
      refuse("{}: \"model.merges\" must hold pairs of tokens; download the model again", vocabulary_.source);
    } else if (open_.empty()) {
      last_ = &(root_ = std::move(value));
    } else if (open_.back()->is_array()) {
      last_ = &open_.back()->emplace_back(std::move(value));
    } else {
      last_ = &open_.back()->get_ref<Json::object_t&>().emplace_back(key_, std::move(value)).second;
    }
    return true;
  }

  Json& root_;
  SpelledVocabulary& vocabulary_;
  std::vector<Json*> open_;
  Json* last_ = nullptr;
  std::string key_;
  Place place_ = kTree;
  bool in_model_ = false;
  int halves_ = 0;
};

}  // namespace

TokenId checked_token_id(const Json& id, std::string_view source) {
  if (!id.is_number_unsigned() || id.get<std::uint64_t>() >= kMaxTokens) {
    refuse("{}: a token's id is {:.40}, but must be a whole number below {}; download the model again", source,
           id.dump(-1, ' ', true), kMaxTokens);
  }
  return id.get<TokenId>();
}

Json read_tokenizer_json(const std::filesystem::path& path, SpelledVocabulary& vocabulary) {
  vocabulary.source = path.string();
  const std::string text = read_file(path);
  Json rest;
  TokenizerJsonReader reader(rest, vocabulary);
  // The usual parser refuses the same files, and says why.
  return Json::sax_parse(text, &reader) ? rest : parse_json(text, vocabulary.source);
}

SpelledVocabulary read_vocab_and_merges(const std::filesystem::path& folder) {
  SpelledVocabulary vocabulary = {.source = (folder / "merges.txt").string()};
  const std::string vocab_file = (folder / "vocab.json").string();
  const Json vocab = read_json(vocab_file);
  if (!vocab.is_object()) refuse("{} must map tokens to ids; download the model again", vocab_file);
  for (const auto& [spelling, id] : vocab.get_ref<const Json::object_t&>()) {
    vocabulary.tokens.emplace_back(spelling, checked_token_id(id, vocab_file));
  }

  const std::string merges = read_file(vocabulary.source);
  std::string_view rest = merges;
  if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
  while (!rest.empty()) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!line.empty() && !line.starts_with("#version")) add_merge(line, vocabulary);
  }
  return vocabulary;
}

}  // namespace foveal
