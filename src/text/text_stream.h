#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace foveal {

/// Turns the bytes of generated tokens into text that is safe to show: whole UTF-8 characters, and nothing that may
/// still become a stop string. Bytes that are not UTF-8 become U+FFFD. The first stop string to be complete ends the
/// text, and of several that end together the longest. How the bytes are split into pushes changes nothing.
class TextStream {
 public:
  explicit TextStream(std::vector<std::string> stop_strings);

  /// Gives the text that these bytes settle. It ends before a stop string.
  std::string push(std::string_view bytes);

  /// Gives what was held back.
  std::string finish();

  bool stopped() const;

 private:
  /// Follows how much of a stop string the text ends with, by Knuth-Morris-Pratt.
  struct Stop {
    explicit Stop(std::string stop_text);
    void advance(char byte);

    std::string text;
    std::vector<std::size_t> fallback;
    std::size_t matched = 0;
  };

  void add_character(std::string_view character);
  std::string release(std::size_t size);

  std::vector<Stop> stops_;
  std::string cut_off_;  ///< The start of a character.
  std::string held_;
  bool stopped_ = false;
};

}  // namespace foveal
