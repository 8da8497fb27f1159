#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

namespace foveal {

/// The types that a tool's schema allows for one parameter. They give a value that is written bare its meaning.
class ParameterTypes {
 public:
  /// Passes over whatever is malformed in `schema`. A parameter that it does not know is a string.
  ParameterTypes(const Json& schema, std::string_view name);

  /// A text that spells no value of the other types is a string. Python's `True`, `False` and `None` count too.
  Json convert(std::string_view text) const;

  /// Matches only texts that `convert` leaves as strings, provided that the parameter may be one.
  std::string string_pattern() const;

  /// How many schemas were read to find the types.
  std::size_t schemas_read() const { return schemas_read_; }

 private:
  bool allows(unsigned types) const { return (types_ & types) != 0; }

  unsigned types_ = 0;
  std::size_t schemas_read_ = 0;
};

}  // namespace foveal
