#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace foveal {

/// Cuts a stream of text off before a stop string, and holds back whatever may still become one. The first stop string
/// to be complete ends the text, and of several that end together the longest. How the text is split into pushes
/// changes nothing.
class StopStrings {
 public:
  /// With `keeps_stop`, the text ends after the stop string instead.
  explicit StopStrings(std::vector<std::string> stop_strings, bool keeps_stop = false);

  /// Takes whole UTF-8 characters, and gives the text that they settle.
  std::string push(std::string_view text);

  /// Gives what was held back.
  std::string finish();

  bool stopped() const { return !found_.empty(); }
  /// The stop string that ended the text.
  const std::string& found() const { return found_; }

 private:
  /// Follows how much of a stop string the text ends with, by Knuth-Morris-Pratt.
  struct Stop {
    explicit Stop(std::string stop_text);
    void advance(char byte);

    std::string text;
    std::vector<std::size_t> fallback;
    std::size_t matched = 0;
  };

  void add_byte(char byte);
  std::string release(std::size_t size);

  std::vector<Stop> stops_;
  std::string held_;
  bool keeps_stop_;
  std::string found_;
};

}  // namespace foveal
