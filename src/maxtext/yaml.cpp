#include "maxtext/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "base/error.h"

namespace foveal::maxtext {
namespace {

/// Aliases can make a short text mean any number of them.
constexpr int kMostNodes = 100'000;

bool is_one_of(const std::string& word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

template <class T, class... Base>
std::optional<T> read_whole(std::string_view text, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::optional<Json> read_number(std::string word) {
  const int sign = word.starts_with('-') ? -1 : 1;
  if (word.starts_with('-') || word.starts_with('+')) word.erase(0, 1);
  if (word.find_first_of("0123456789.") != 0) return {};
  std::erase(word, '_');
  const int base = word.starts_with("0x") ? 16 : word.starts_with("0b") ? 2 : word.starts_with('0') ? 8 : 10;
  if (const auto whole = read_whole<std::int64_t>(word.substr(base == 16 || base == 2 ? 2 : 0), base); whole >= 0) {
    return sign * whole.value_or(0);
  }
  const auto real = word.find_first_of(".eE") == std::string::npos ? std::nullopt : read_whole<double>(word);
  return real ? std::optional<Json>(sign * *real) : std::nullopt;
}

class Converter {
 public:
  explicit Converter(std::string_view source) : source_(source) {}

  Json convert(const YAML::Node& node, int depth) {
    if (++nodes_ > kMostNodes || depth > kMaxJsonDepth) {
      refuse("{} has more than {} values, or nests more than {} deep; simplify it", source_, kMostNodes, kMaxJsonDepth);
    }
    if (node.Tag().size() > 1 && node.Tag().starts_with('!'))
      refuse("{} starts with !, which in YAML is a tag; put quotes around it", source_);
    if (node.IsScalar()) return node.Tag() == "?" ? resolve_scalar(node.Scalar()) : Json(node.Scalar());
    Json value = node.IsSequence() ? Json::array() : node.IsMap() ? Json::object() : Json();
    for (const auto& item : node) {
      if (node.IsSequence()) {
        value.push_back(convert(item, depth + 1));
      } else {
        value[item.first.Scalar()] = convert(item.second, depth + 1);
      }
    }
    return value;
  }

 private:
  std::string_view source_;
  int nodes_ = 0;
};

/// `YAML::Load` ignores what follows the first value, and `LoadAll` never ends on a stray comma.
bool has_second_document(const std::string& text) {
  struct Skipper final : YAML::EventHandler {
    using Mark = const YAML::Mark&;
    using Text = const std::string&;
    // NOLINTBEGIN(readability-named-parameter)
    void OnDocumentStart(Mark) override {}
    void OnDocumentEnd() override {}
    void OnNull(Mark, YAML::anchor_t) override {}
    void OnAlias(Mark, YAML::anchor_t) override {}
    void OnScalar(Mark, Text, YAML::anchor_t, Text) override {}
    void OnSequenceStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
    void OnSequenceEnd() override {}
    void OnMapStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
    void OnMapEnd() override {}
    // NOLINTEND(readability-named-parameter)
  } skipper;
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  parser.HandleNextDocument(skipper);
  return parser.HandleNextDocument(skipper);
}

}  // namespace

Json resolve_scalar(const std::string& word) {
  if (is_one_of(word, {"true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON"})) return true;
  if (is_one_of(word, {"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"})) return false;
  return read_number(word).value_or(word);
}

Json parse_yaml(const std::string& text, std::string_view source) {
  try {
    if (has_second_document(text))
      refuse("{} goes on after its closing quote or a line of ---; check its quotes", source);
    return Converter(source).convert(YAML::Load(text), 0);
  } catch (const YAML::Exception& error) {
    refuse("{} is not YAML, at line {}: {}; check its quotes and brackets", source, error.mark.line + 1, error.msg);
  }
}

void merge_into(Json& base, const Json& over) {
  if (!base.is_object() || !over.is_object()) {
    base = over;
    return;
  }
  for (const auto& [key, value] : over.items()) merge_into(base[key], value);
}

}  // namespace foveal::maxtext
