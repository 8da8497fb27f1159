#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/sampling/sampling_params.h"
#include "runtime/generation_config.h"
#include "text/markdown/page.h"
#include "text/output_parser.h"
#include "text/tokenizer.h"

namespace foveal {

class Pooler;

/// How one answer is sampled, parsed and ended: what the request asks for, with the model's defaults filled in.
struct GenerationParams {
  bool scores_prompt() const { return scores && echo; }

  SamplingParams sampling;
  std::uint64_t seed = 0;
  std::optional<TokenId> banned_token;

  std::vector<TokenId> end_tokens;
  std::vector<std::string> stop_strings;
  std::optional<int> max_tokens;
  bool is_models_max_tokens = false;  ///< The request did not ask for it, so a notice says when it cuts the answer.
  int context = 0;
  bool stop_loops = false;

  int logprobs = 0;
  bool scores = false;
  bool echo = false;
  std::optional<bool> skip_special_tokens;
  bool include_stop_str_in_output = false;
  PageParser parse_page = nullptr;  ///< If the answer will be a page in the model's markup.
  AnswerFormat format;
  OutputParser::Expects expects;
  std::shared_ptr<const std::vector<Tool>> tools;  ///< Only if the parser needs their schemas.
  const char* bound_part = "JSON";                 ///< What a notice calls the part that the grammar binds.
  std::optional<int> max_reasoning_tokens;
  std::optional<TokenId> reasoning_end;  ///< Is forced after those.

  const Pooler* pooler = nullptr;  ///< Unless it is null, nothing is generated.
  int dimensions = 0;
};

/// What a model brings to every answer.
struct ModelDefaults {
  const GenerationConfig& generation;
  const AnswerFormat& format;
  const PageMarkup& markup;
  const Tokenizer& tokenizer;
  const Pooler& pooler;
  int logits;
  int context;
};

/// Fills in what a request leaves open, and refuses values that are out of range.
GenerationParams resolve_params(const Request& request, const ModelDefaults& model);

}  // namespace foveal
