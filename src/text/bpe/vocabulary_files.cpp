#include "text/bpe/vocabulary_files.h"

#include <simdjson.h>

#include "base/error.h"
#include "text/text_file.h"

// Qwen's tokenizer.json has 450,000 strings, over which `parse_json` would take most of the start-up time. So simdjson
// reads the tokens and the merges, and only the small rest becomes `Json`.

namespace foveal {
namespace {

namespace dom = simdjson::dom;

/// The strings of the result stay valid as long as the vocabulary does.
dom::element parse_into(SpelledVocabulary& vocabulary, std::string file) {
  file.reserve(file.size() + simdjson::SIMDJSON_PADDING);
  const std::string_view text = without_bom(file);
  const auto document = std::make_shared<dom::document>();
  vocabulary.kept.push_back(document);
  dom::parser parser;
  dom::element root;
  const simdjson::error_code error = parser.parse_into_document(*document, text.data(), text.size(), false).get(root);
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error == simdjson::DEPTH_ERROR)
    refuse("{} nests deeper than the limit of {} levels", vocabulary.source, kMaxJsonDepth);
  if (error != simdjson::SUCCESS) {
    refuse("{} is not valid JSON ({}); download the model again", vocabulary.source, simdjson::error_message(error));
  }
  return root;
}

Json to_json(dom::element value, std::string_view source) { return parse_json(simdjson::minify(value), source); }

/// Converts an object, whose members' values `convert` gives.
template <class Convert>
Json to_json_with(dom::object object, const Convert& convert) {
  Json converted = Json::object();
  // `operator[]` would search all the keys so far for each new one.
  auto& members = converted.get_ref<Json::object_t&>();
  members.reserve(object.size());
  for (const auto [key, value] : object) members.emplace_back(key, convert(key, value));
  return converted;
}

void read_tokens(dom::object tokens, SpelledVocabulary& vocabulary) {
  vocabulary.tokens.reserve(tokens.size());
  for (const auto [token, value] : tokens) {
    std::uint64_t id = 0;
    const bool is_valid = value.get(id) == simdjson::SUCCESS && id < kMaxTokens;
    vocabulary.tokens.emplace_back(token, is_valid
                                              ? static_cast<TokenId>(id)
                                              : checked_token_id(to_json(value, vocabulary.source), vocabulary.source));
  }
}

[[noreturn]] void refuse_merge(const SpelledVocabulary& vocabulary) {
  refuse("{}: merge {} is not a pair of tokens; download the model again", vocabulary.source,
         vocabulary.merges.size() + 1);
}

void add_merge(std::string_view line, SpelledVocabulary& vocabulary) {
  const std::size_t space = line.find(' ');
  if (space == std::string_view::npos) refuse_merge(vocabulary);
  vocabulary.merges.emplace_back(line.substr(0, space), line.substr(space + 1));
}

/// Older files write "a b", and newer ones ["a", "b"].
void read_merges(dom::array merges, SpelledVocabulary& vocabulary) {
  vocabulary.merges.reserve(merges.size());
  for (const dom::element merge : merges) {
    if (merge.is_string()) {
      add_merge(std::string_view(merge), vocabulary);
      continue;
    }
    const bool is_pair =
        merge.is_array() && dom::array(merge).size() == 2 && merge.at(0).is_string() && merge.at(1).is_string();
    if (!is_pair) refuse_merge(vocabulary);
    vocabulary.merges.emplace_back(std::string_view(merge.at(0)), std::string_view(merge.at(1)));
  }
}

/// Gives the model's other members, and null in place of the two long ones.
Json read_bpe_model(dom::object model, SpelledVocabulary& vocabulary) {
  return to_json_with(model, [&](std::string_view key, dom::element value) {
    if (key == "vocab" && value.is_object()) {
      read_tokens(dom::object(value), vocabulary);
    } else if (key == "merges" && value.is_array()) {
      read_merges(dom::array(value), vocabulary);
    } else {
      return to_json(value, vocabulary.source);
    }
    return Json();
  });
}

}  // namespace

TokenId checked_token_id(const Json& id, std::string_view source) {
  if (!id.is_number_unsigned() || id.get<std::uint64_t>() >= kMaxTokens) {
    refuse("{}: a token's id is {:.40}, but must be a whole number below {}; download the model again", source,
           id.dump(-1, ' ', true), kMaxTokens);
  }
  return id.get<TokenId>();
}

Json read_tokenizer_json(const ModelFiles& files, SpelledVocabulary& vocabulary) {
  vocabulary.source = files.name_of("tokenizer.json");
  const dom::element root = parse_into(vocabulary, files.read("tokenizer.json"));
  if (!root.is_object()) refuse("{} must hold a JSON object; download the model again", vocabulary.source);
  return to_json_with(dom::object(root), [&](std::string_view key, dom::element value) {
    return key == "model" && value.is_object() ? read_bpe_model(dom::object(value), vocabulary)
                                               : to_json(value, vocabulary.source);
  });
}

SpelledVocabulary read_vocab_and_merges(const ModelFiles& files) {
  SpelledVocabulary vocabulary = {.source = files.name_of("vocab.json")};
  const dom::element tokens = parse_into(vocabulary, files.read("vocab.json"));
  if (!tokens.is_object()) refuse("{} must map tokens to ids; download the model again", vocabulary.source);
  read_tokens(dom::object(tokens), vocabulary);

  vocabulary.source = files.name_of("merges.txt");
  const auto merges = std::make_shared<const std::string>(files.read("merges.txt"));
  vocabulary.kept.push_back(merges);
  // A merge makes a token, so there are about as many of each.
  vocabulary.merges.reserve(vocabulary.tokens.size());
  for (std::string_view rest = without_bom(*merges); !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (!line.empty() && !line.starts_with("#version")) add_merge(line, vocabulary);
  }
  return vocabulary;
}

}  // namespace foveal
