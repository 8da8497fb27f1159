#include "bindings/spelling.h"

#include <fmt/format.h>

#include <cctype>

#include "base/speller.h"

namespace foveal::python {
namespace {

std::string as_keyword(const NamedSetting& setting) {
  const auto [name, value] = setting;
  if (value.empty()) return fmt::format("`{}`", name);
  if (value == "true" || value == "false") return fmt::format("`{}={}`", name, value == "true" ? "True" : "False");
  const bool is_word = std::isalpha(static_cast<unsigned char>(value.front())) != 0;
  return is_word ? fmt::format("`{}=\"{}\"`", name, value) : fmt::format("`{}={}`", name, value);
}

}  // namespace

std::string with_keywords(std::string_view message) { return Speller(as_keyword).spell(message); }

}  // namespace foveal::python
