#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/json.h"

namespace foveal {

/// The types that a tool's schema allows for one parameter. They give a value that is written bare its meaning.
class ParameterTypes {
 public:
  /// Passes over whatever is malformed in `schema`. A parameter that it does not know is a string. An empty name
  /// stands for any that is not among its `properties`.
  ParameterTypes(const Json& schema, std::string_view name);

  /// A text that spells no value of the other types is a string. Python's `True`, `False` and `None` count too.
  Json convert(std::string_view text) const;

  /// Matches only texts that `convert` leaves as strings, provided that the parameter may be one.
  std::string string_pattern() const;

  /// Whether `convert` leaves every text as it is.
  bool is_only_string() const;

  /// The steps that it took to find the types, as a grammar counts them.
  std::int64_t work() const { return work_; }

 private:
  bool allows(unsigned types) const { return (types_ & types) != 0; }

  unsigned types_ = 0;
  std::int64_t work_ = 0;
};

}  // namespace foveal
