#include "text/bpe/vocabulary_files.h"

#include <array>
#include <charconv>

#include "base/error.h"
#include "text/bpe/json_scanner.h"

namespace foveal {
namespace {

/// `literal` is a JSON string, quotes included.
std::string_view unquoted(std::string_view literal, SpelledVocabulary& vocabulary) {
  if (literal.find('\\') == std::string_view::npos) return literal.substr(1, literal.size() - 2);
  return vocabulary.keep(parse_json(literal, vocabulary.source).get<std::string>());
}

TokenId read_id(std::string_view literal, std::string_view source) {
  TokenId id = -1;
  const bool whole = std::from_chars(literal.begin(), literal.end(), id).ptr == literal.end();
  return whole && id >= 0 && id < kMaxTokens ? id : checked_token_id(parse_json(literal, source), source);
}

void read_tokens(JsonScanner& scanner, SpelledVocabulary& vocabulary) {
  constexpr std::size_t kUsualMost = 1 << 18;  // Growing by steps would touch twice the memory.
  vocabulary.tokens.reserve(kUsualMost);
  vocabulary.merges.reserve(kUsualMost);
  scanner.each_member([&](std::string_view key) {
    vocabulary.tokens.emplace_back(unquoted(key, vocabulary), read_id(scanner.value(), vocabulary.source));
  });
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
void read_merge(JsonScanner& scanner, SpelledVocabulary& vocabulary) {
  if (scanner.at('"')) return add_merge(unquoted(scanner.value(), vocabulary), vocabulary);
  if (!scanner.at('[')) refuse_merge(vocabulary);
  std::array<std::string_view, 2> halves;
  std::size_t count = 0;
  const auto read_half = [&] {
    if (count == halves.size() || !scanner.at('"')) refuse_merge(vocabulary);
    halves[count++] = unquoted(scanner.value(), vocabulary);
  };
  scanner.each_item(std::cref(read_half));
  if (count < halves.size()) refuse_merge(vocabulary);
  vocabulary.merges.emplace_back(halves[0], halves[1]);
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
  const std::string_view text = vocabulary.keep(files.read("tokenizer.json"));
  JsonScanner scanner(text, vocabulary.source);
  std::string rest;  // The file, with null in place of the two long lists.
  std::size_t copied = 0;
  const auto read_model_member = [&](std::string_view key) {
    const std::size_t start = scanner.offset();
    if (key == R"("vocab")" && scanner.at('{')) {
      read_tokens(scanner, vocabulary);
    } else if (key == R"("merges")" && scanner.at('[')) {
      scanner.each_item([&] { read_merge(scanner, vocabulary); });
    } else {
      scanner.value();
      return;
    }
    rest.append(text.substr(copied, start - copied)).append("null");
    copied = scanner.offset();
  };
  scanner.each_member([&](std::string_view key) {
    if (key == R"("model")" && scanner.at('{')) return scanner.each_member(read_model_member);
    scanner.value();
  });
  return parse_json(rest.append(text.substr(copied)), vocabulary.source);
}

SpelledVocabulary read_vocab_and_merges(const ModelFiles& files) {
  SpelledVocabulary vocabulary = {.source = files.name_of("vocab.json")};
  JsonScanner scanner(vocabulary.keep(files.read("vocab.json")), vocabulary.source);
  if (!scanner.at('{')) refuse("{} must map tokens to ids; download the model again", vocabulary.source);
  read_tokens(scanner, vocabulary);
  scanner.expect_end();

  vocabulary.source = files.name_of("merges.txt");
  std::string_view rest = vocabulary.keep(files.read("merges.txt"));
  if (rest.starts_with("\uFEFF")) rest.remove_prefix(3);
  while (!rest.empty()) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!line.empty() && !line.starts_with("#version")) add_merge(line, vocabulary);
  }
  return vocabulary;
}

}  // namespace foveal
