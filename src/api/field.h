#pragma once

#include <limits>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/json.h"
#include "foveal/error.h"
#include "foveal/request.h"

namespace foveal::api {

/// A field of the request is at fault. `param` is the way to it.
class FieldError : public InputError {
 public:
  FieldError(const std::string& message, std::string field) : InputError(message), param(std::move(field)) {}

  std::string param;
};

/// What the request names is not there.
class NotFound : public FieldError {
 public:
  using FieldError::FieldError;
};

/// A value in a request, with the way to it for errors. A missing one is null.
struct Field {
  Field operator[](std::string_view key) const;
  explicit operator bool() const { return !value.is_null(); }

  const std::string& text() const;
  /// Empty for null.
  std::string text_if_given() const { return *this ? text() : ""; }
  std::vector<Field> items() const;
  /// Of a list that has so many.
  Field item(std::size_t index) const;
  /// None for null.
  std::vector<Field> items_if_given() const { return *this ? items() : std::vector<Field>(); }
  std::vector<TokenId> token_ids() const;
  /// As JSON text.
  std::string object() const;

  // These give nothing for null.
  std::optional<bool> flag() const;
  std::optional<double> number(double least, double most) const;
  std::optional<int> whole(int least, int most = std::numeric_limits<int>::max()) const;

  [[noreturn]] void must_be(std::string_view expected) const;
  [[noreturn]] void refuse_as(std::string_view why) const;

  const Json& value;
  std::string where;
};

template <class Target, class Value>
void set_if_given(Target& target, const std::optional<Value>& value) {
  if (value) target = Value(*value);
}

}  // namespace foveal::api
