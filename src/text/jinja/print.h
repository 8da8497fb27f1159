#pragma once

#include <optional>
#include <string>

#include "text/jinja/value.h"

namespace foveal::jinja {

/// Python's `str`. An undefined value is empty.
std::string to_text(const Value& value);

/// Python's `repr`.
std::string to_repr(const Value& value);

struct JsonStyle {
  bool ensure_ascii = false;
  std::optional<std::string> indent;
  std::string item_separator = ", ";
  std::string key_separator = ": ";
  bool sort_keys = false;
};

/// Python's `json.dumps`.
std::string to_json(const Value& value, const JsonStyle& style);

}  // namespace foveal::jinja
