#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace foveal {

/// `Tokenizer::quote` puts this byte, which UTF-8 never holds, after each character that could start a control token.
/// Templates treat it as an invisible part of that character, so it survives whatever they do and changes nothing that
/// they decide. `Tokenizer::encode` finds no control token that has a marked character.
inline constexpr char kQuoteMark = '\xFF';

/// Text without its quote marks, and where they were.
class Unmarked {
 public:
  explicit Unmarked(std::string_view marked);
  Unmarked(const Unmarked&) = delete;
  Unmarked& operator=(const Unmarked&) = delete;

  std::string_view text() const { return text_; }

  /// The offset in the marked text of the character at `offset` in `text()`.
  std::size_t marked_offset(std::size_t offset) const;

  bool has_mark(std::size_t begin, std::size_t end) const {
    return marked_offset(end) - marked_offset(begin) != end - begin;
  }

 private:
  std::string copy_;
  std::string_view text_;
  std::vector<std::size_t> marks_;
};

std::string without_marks(std::string_view marked);

}  // namespace foveal
