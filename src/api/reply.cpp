#include "api/reply.h"

namespace foveal::api {

Usage Reply::usage() const {
  Usage usage;
  for (int index = 0; index < std::ssize(results_); ++index) {
    const Result& result = results_[index];
    usage.completion_tokens += std::ssize(result.token_ids);
    if (index % choices_ != 0) continue;  // The choices for a prompt share it, so it counts once.
    usage.prompt_tokens += std::ssize(result.prompt_token_ids);
    usage.cached_tokens += result.cached_tokens;
  }
  return usage;
}

}  // namespace foveal::api
