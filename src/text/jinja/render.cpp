#include "text/jinja/render.h"

#include <limits>

#include "base/error.h"
#include "base/json.h"
#include "base/units.h"
#include "text/jinja/error.h"
#include "text/jinja/interpreter.h"
#include "text/jinja/parser.h"
#include "text/quoted_text.h"
#include "text/utf8.h"

namespace foveal::jinja {
namespace {

constexpr std::int64_t kMaxTemplateBytes = 1 << 20;

/// About what the JSON takes as values.
std::size_t size_of(const Json& json) {
  std::size_t bytes = Budget::kStep;
  if (json.is_string()) bytes += json.get_ref<const std::string&>().size();
  if (!json.is_structured()) return bytes;
  for (auto item = json.begin(); item != json.end(); ++item) {
    bytes += size_of(*item) + (json.is_object() ? item.key().size() : 0);
  }
  return bytes;
}

Value to_value(const Json& json) {
  if (json.is_string()) return json.get<std::string>();
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number()) {
    const bool too_large =
        json.is_number_unsigned() && json.get<std::uint64_t>() > std::numeric_limits<std::int64_t>::max();
    return json.is_number_float() || too_large ? Value(json.get<double>()) : Value(json.get<std::int64_t>());
  }
  if (json.is_array()) {
    List items;
    for (const Json& item : json) items.push_back(to_value(item));
    return items;
  }
  if (!json.is_object()) return Value::none();
  Dict dict;
  for (const auto& [key, item] : json.get_ref<const Json::object_t&>()) dict.set(key, to_value(item));
  return dict;
}

/// An error may quote the template or the conversation, at any length and with any characters.
std::string one_line(std::string_view message) {
  constexpr std::size_t kMostBytes = 400;
  const Unmarked plain(message);
  std::string line;
  for (std::string_view rest = plain.text(); !rest.empty();) {
    if (line.size() >= kMostBytes) return line + "...";
    const Utf8Character character = first_character(rest);
    append_utf8(line, character.code < ' ' || (character.code >= 0x7F && character.code < 0xA0) ? ' ' : character.code);
    rest.remove_prefix(character.size);
  }
  return line;
}

}  // namespace

std::string render(std::string_view source, std::string_view name, const Json& variables) {
  if (std::ssize(source) > kMaxTemplateBytes) {
    refuse("{} is larger than the limit of {}; use the model's original template", name,
           format_bytes(kMaxTemplateBytes));
  }
  require_utf8(source, name);
  const Budget budget(size_of(variables));
  int line = 1;
  try {
    const Value inputs = to_value(variables);
    return interpret(parse(source, line), inputs.dict(), line);
  } catch (const Raised& error) {
    refuse("the model's chat template turns down this conversation: {}", one_line(error.what()));
  } catch (const TemplateError& error) {
    refuse("{}, line {}: {}; check the messages and the template, or write the prompt raw", name, line,
           one_line(error.what()));
  }
}

}  // namespace foveal::jinja
