#pragma once

#include <span>

#include "prompt/processor/processor.h"
#include "text/tokenizer.h"

namespace foveal {

/// The prompt of an embedding or a score, as a request's messages. Their roles say whose text each is.
namespace retrieval_role {
inline constexpr std::string_view kLayout = "layout";  ///< Its control tokens are live.
inline constexpr std::string_view kGiven = "given";
inline constexpr std::string_view kPassage = "passage";
}  // namespace retrieval_role

/// Puts the request's passage, query and instruction in their places in the family's layout.
Request lay_out_retrieval(const Request& request, const Retrieval& retrieval, const Processor& processor, int context,
                          std::vector<std::string>& notices);

/// The tokens of such a prompt, with one placeholder for each file.
struct RetrievalTokens {
  /// `markers` has the text for each of the files, in their order.
  RetrievalTokens(const Request& laid_out, const Retrieval& retrieval, std::span<const std::string> markers,
                  const Tokenizer& tokenizer);

  std::vector<TokenId> tokens;
  std::size_t passage_end = 0;
  std::size_t spare = 0;  ///< So many of the tokens before that are text at the end of the passage.
};

/// Refuses a prompt of `length` tokens that is too long, or else says how many of its `spare` ones must go.
std::size_t tokens_to_cut(const Retrieval& retrieval, std::int64_t length, std::size_t spare, int context,
                          std::vector<std::string>& notices);

}  // namespace foveal
