#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace foveal {

/// Turns the bytes of generated tokens into text that is safe to show: whole UTF-8 characters, and nothing that may
/// still become a stop string. Bytes that are not UTF-8 become U+FFFD.
class TextStream {
 public:
  explicit TextStream(std::vector<std::string> stop_strings);

  /// Gives the text that these bytes settle. It ends before a stop string.
  std::string push(std::string_view bytes);

  /// Gives what was held back.
  std::string finish();

  bool stopped() const;
};

}  // namespace foveal
