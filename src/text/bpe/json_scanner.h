#pragma once

#include <functional>
#include <string_view>

namespace foveal {

/// Steps through JSON text without copying it. Qwen's tokenizer.json has 450,000 strings, and the library's parser
/// would take most of the start-up time over them. Checks only the punctuation that it reads.
class JsonScanner {
 public:
  /// `source` is for refusals.
  JsonScanner(std::string_view text, std::string_view source);

  /// Whether the next value starts with this character.
  bool at(char opening);

  /// Where the next value starts, or the last one ended.
  std::size_t offset() const { return offset_; }

  /// Passes over the next value, and gives its text.
  std::string_view value();

  /// `read` must consume the member's value. The key is given as written, quotes included.
  void each_member(const std::function<void(std::string_view key)>& read);

  /// `read` must consume one item.
  void each_item(const std::function<void()>& read);

  void expect_end();

 private:
  void skip_space();
  bool skip(char character);
  void expect(char character);
  void skip_string();
  [[noreturn]] void refuse_text() const;

  std::string_view text_;
  std::string_view source_;
  std::size_t offset_ = 0;
};

}  // namespace foveal
