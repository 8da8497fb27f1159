#pragma once

#include <optional>
#include <string_view>

#include "engine/generation_params.h"
#include "engine/output/event_sender.h"
#include "engine/output/stop_checker.h"
#include "engine/sampling/token_chooser.h"
#include "engine/speech/spoken_text.h"
#include "text/detokenizer.h"
#include "text/output_parser.h"
#include "text/stop_strings.h"

namespace foveal {

/// Passes one request's tokens through the stages that make its answer:
///
///     Detokenizer -> OutputParser -> StopStrings -> StopChecker -> EventSender
class OutputProcessor {
 public:
  OutputProcessor(const GenerationParams& params, const Prompt& prompt, const Tokenizer& tokenizer,
                  EventSender& events);

  /// It goes out with the answer's first piece.
  void add_prompt_score(TokenScore score) { unsent_.scores.push_back(std::move(score)); }

  /// Gives a reason if the answer ends with this token. The caller must then call `finish`.
  std::optional<FinishReason> add_token(ChosenToken token);

  /// The token that must come next, if the reasoning has had all the tokens that it may.
  std::optional<TokenId> forced_token() const;

  /// It is told what becomes of each token.
  void also_tell(SpokenText& spoken) { spoken_ = &spoken; }

  /// Sends what the stages still hold, and gives the reason that the `Result` is to have.
  FinishReason finish(FinishReason reason, bool is_grammar_unfinished);

 private:
  void echo(const std::vector<TokenId>& prompt, const Tokenizer& tokenizer);
  /// Gives what the answer's text grows by.
  std::string parse(std::string_view text, bool is_last);
  void add_boxes();

  const GenerationParams& params_;
  Detokenizer detokenizer_;
  OutputParser parser_;
  StopStrings stop_strings_;
  StopChecker stop_checker_;
  EventSender& events_;
  SpokenText* spoken_ = nullptr;
  Text unsent_;
};

}  // namespace foveal
