#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace foveal {

/// How a family's embedders and rerankers are prompted. A layout has {instruction}, {query} and {passage} in it.
struct RetrievalFormat {
  struct Layout {
    std::string_view text;         ///< Empty if the family has no such model.
    std::string_view instruction;  ///< For a request that has none.
  };

  Layout passage = {"{passage}"};
  Layout query = {"{passage}"};  ///< Also for a passage that comes with an instruction.
  Layout rerank;

  /// A prompt of sentence-transformers is the instruction. Otherwise it goes before the passage, in place of a layout.
  bool takes_prompt_as_instruction = false;
  bool ends_instruction_with_stop = false;  ///< For an embedding, unless it ends in punctuation.
  std::string_view nothing;                 ///< Stands for a passage or a query that is empty.

  // These hold unless a request has its own.
  std::optional<int> min_pixels;
  std::optional<int> max_pixels;
  std::optional<double> fps;
  std::optional<int> max_frames;
};

/// What one model's files for sentence-transformers add to that.
struct RetrievalPrompts {
  std::optional<std::string> passage;
  std::optional<std::string> query;
};

}  // namespace foveal
