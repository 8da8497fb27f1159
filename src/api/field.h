#pragma once

#include <limits>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/json.h"
#include "foveal/error.h"

namespace foveal::api {

/// A field of the request is at fault. `param` is the way to it.
class FieldError : public InputError {
 public:
  FieldError(const std::string& message, std::string field) : InputError(message), param(std::move(field)) {}

  std::string param;
};

/// A value in a request, with the way to it for errors. A missing one is null.
struct Field {
  Field operator[](std::string_view key) const;
  explicit operator bool() const { return !value.is_null(); }

  const std::string& text() const;
  std::vector<Field> items() const;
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

/// Gathers the fields that were given and mean nothing here.
class UnusedFields {
 public:
  /// Refuses what is no object.
  void allow_only(const Field& object, const std::vector<std::string_view>& known);
  void add_notice(std::string_view source, std::vector<std::string>& notices) const;

 private:
  std::set<std::string> names_;
};

}  // namespace foveal::api
