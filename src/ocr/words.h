#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

namespace foveal {

/// How often each word is in a text, without regard to order, letter case, accents or ligatures.
class WordCounts {
 public:
  /// Each Chinese, Japanese or Thai character is a word. Other single characters are left out, since most are the
  /// symbols of formulas, which a PDF and a model spell differently.
  explicit WordCounts(std::string_view text);

  int total() const { return total_; }
  /// How many of its words `other` has too.
  int shared_with(const WordCounts& other) const;

 private:
  std::unordered_map<std::u32string, int> counts_;
  int total_ = 0;
};

/// The harmonic mean of the shares of each text's words that the other has. 1 if both are empty.
double word_f1(const WordCounts& a, const WordCounts& b);

}  // namespace foveal
