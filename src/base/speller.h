#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "foveal/request.h"

// The library's errors and notices name a setting in backticks, under its name in C++ and Python: "lower `context`", or
// "use `precision=int4`". Each front end then spells it as its own users would give it.

namespace foveal {

struct NamedSetting {
  std::string_view name;
  std::string_view value;  ///< Empty if the setting is named alone. That of a switch is "true" or "false".
};

/// As the command line takes it: a flag and its value, or a flag that begins with "no" for false.
std::string as_flag(const NamedSetting& setting);

/// Rewrites the settings that messages name. It leaves other text in backticks, and whatever is part of a longer word
/// or stands in quotation marks.
class Speller {
 public:
  using Spelling = std::function<std::string(const NamedSetting&)>;

  Speller() = default;
  explicit Speller(Spelling spelling) : spelling_(std::move(spelling)) {}

  /// Also leaves this text of the user's, such as a file's name, wherever a message repeats it.
  void keep(std::string_view text);
  void keep_file_names(const Request& request);

  std::string spell(std::string_view message) const;
  std::vector<std::string> spell_each(std::vector<std::string> messages) const;

 private:
  std::size_t kept_length(std::string_view rest) const;

  Spelling spelling_ = as_flag;
  std::vector<std::string> kept_;
};

}  // namespace foveal
