#pragma once

#include <string_view>

namespace foveal {

/// How a family that hears is asked for a transcript.
struct TranscriptionFormat {
  bool exists() const { return !instruction.empty() || !header_end.empty(); }
  /// Such a model takes no question, so it can do nothing else.
  bool only_transcribes() const { return exists() && instruction.empty(); }

  std::string_view instruction;                ///< Follows the sound in the user's message.
  std::string_view instruction_with_language;  ///< `{}` stands for the language's English name.
  /// An answer may name its language between these two. A prompt that ends with them forces that language.
  std::string_view header_start;
  std::string_view header_end;
  std::string_view no_language;  ///< What a header has where nobody speaks.
};

}  // namespace foveal
