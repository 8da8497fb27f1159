#pragma once

#include <functional>
#include <memory>
#include <string_view>

struct pcre2_real_code_8;

namespace foveal {

/// Cuts text before and after each match of a pattern.
class Splitter {
 public:
  /// `pattern` is written for Oniguruma, as in tokenizer.json. `source` names its file.
  Splitter(std::string_view pattern, std::string_view source);

  /// `text` must be UTF-8. No piece is empty.
  void split(std::string_view text, const std::function<void(std::string_view)>& take_piece) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace foveal
