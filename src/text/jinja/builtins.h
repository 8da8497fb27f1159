#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "text/jinja/value.h"

namespace foveal::jinja {

struct Arguments {
  /// `const auto [old, replacement] = arguments.bind("old", "new")`. One that was not given is undefined.
  template <class... Names>
  std::array<Value, sizeof...(Names)> bind(Names... names) const {
    std::array<Value, sizeof...(Names)> values;
    bind_into(std::array<std::string_view, sizeof...(Names)>{names...}, values);
    return values;
  }

  /// Rejects an argument that has no place.
  void bind_into(std::span<const std::string_view> names, std::span<Value> values) const;

  List positional;
  Dict named;
};

/// A filter, test or method of `subject`. A global function has none.
using Builtin = Value (*)(const Value& subject, const Arguments& arguments);

struct NamedBuiltin {
  std::string_view name;
  Builtin run;
};

/// Each gives null for an unknown name.
Builtin find_builtin(std::span<const NamedBuiltin> table, std::string_view name);
Builtin find_scalar_filter(std::string_view name);
Builtin find_list_filter(std::string_view name);
Builtin find_method(const Value& self, std::string_view name);
Builtin find_global(std::string_view name);

/// Each rejects an unknown name.
Value apply_filter(std::string_view name, const Value& subject, const Arguments& arguments);
bool apply_test(std::string_view name, const Value& subject, const Arguments& arguments);

/// The argument of `dict(...)` and `namespace(...)`.
Dict to_dict(const Arguments& arguments);

std::int64_t integer_or(const Value& value, std::int64_t fallback);

/// Python's `int` of a number.
std::int64_t truncate(const Value& number);

}  // namespace foveal::jinja
