#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "foveal/request.h"

namespace foveal {

struct TokenLogprob {
  TokenId id = 0;
  std::string token;  ///< Its bytes, which may be only a part of a UTF-8 character.
  float logprob = 0;  ///< Under the raw model, before penalties and temperature.
};

struct TokenScore {
  TokenLogprob token;                   ///< A prompt's first token has NaN for its `logprob`.
  std::vector<TokenLogprob> likeliest;  ///< As many as the request's `logprobs`.
};

/// Something that the answer locates in the prompt's last image, in that file's own upright pixels.
struct Box {
  std::string label;
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;
};

/// How a file, or a page of one, was shown to the model.
struct MediaInfo {
  std::string kind;  ///< "image", "video" or "audio".
  int source_width = 0;
  int source_height = 0;
  int width = 0;
  int height = 0;
  int tokens = 0;
  int frames = 0;           ///< Taken from a video.
  double seconds = 0;       ///< Taken from a video or a sound file.
  int audio_tokens = 0;     ///< Those of `tokens` that are sound.
  int page = 0;             ///< Of a document, from 1.
  std::optional<Box> crop;  ///< The part of the source that was shown, if its margins were trimmed.
};

struct Timings {
  double preprocess_ms = 0;
  double encode_ms = 0;
  double prefill_ms = 0;
  double first_token_ms = 0;  ///< From `submit`, with the files undecoded.
  double decode_tokens_per_s = 0;
  int decode_steps = 0;        ///< Forward passes after the first token.
  int drafted_tokens = 0;      ///< The guesses that they tried,
  int accepted_tokens = 0;     ///< and those of them that were kept.
  double first_speech_ms = 0;  ///< From `submit`.
  double speech_ms = 0;        ///< All the work on the speech.
};

/// It depends only on the prediction and the answer.
struct PredictionCounts {
  int accepted = 0;  ///< The prediction's tokens that the answer has too, in the same order.
  int rejected = 0;  ///< Its other tokens.
};

enum class FinishReason { kStop, kLength, kCancelled, kRepetition };

/// So many samples make a second of speech.
inline constexpr int kSpeechRate = 24000;

struct Result {
  std::string text;
  FinishReason finish_reason = FinishReason::kStop;
  std::vector<TokenId> prompt_token_ids;  ///< With media placeholders expanded.
  std::vector<TokenId> token_ids;         ///< With the end-of-sequence token, if the model gave one.
  std::vector<std::vector<TokenLogprob>> logprobs;
  std::vector<std::string> notices;
  std::vector<MediaInfo> media;
  Timings timings;
  std::string reasoning;
  std::vector<ToolCall> tool_calls;
  std::vector<TokenScore> scores;
  std::vector<Box> boxes;
  int cached_tokens = 0;                       ///< Of the prompt, which the prefix cache had.
  std::string markdown;                        ///< If the text is a page in the model's own markup, such as DocTags.
  std::optional<PredictionCounts> prediction;  ///< If the request had one.
  std::string stop_string;                     ///< The one that ended the answer.
  int reasoning_tokens = 0;                    ///< Those of `token_ids` that are `reasoning`, or its tags.
  std::vector<float> embedding;                ///< A unit vector, for an `Embed`.
  std::optional<float> score;                  ///< From 0 to 1, for a `Rerank`.
  std::vector<float> speech;                   ///< Samples from -1 to 1, if the request has `speak`.
  std::vector<std::vector<TokenId>> speech_codes;  ///< What they were made from, frame by frame.
};

/// Something was shrunk, skipped or cut.
struct Notice {
  std::string text;
};

/// The share of the work before the first token that is done.
struct Progress {
  double fraction = 0;
};

/// More of a tool call's arguments. A call's first piece has its name.
struct CallPiece {
  std::string name;
  std::string arguments;
};

/// More of the answer, in whole UTF-8 characters. The pieces add up to the `Result`'s fields of the same names.
struct Text {
  std::string text;
  std::string reasoning;
  std::vector<ToolCall> tool_calls;
  std::vector<TokenScore> scores;
  std::vector<CallPiece> call_pieces;  ///< With `ToolUse::in_pieces`. They add up to `tool_calls`.
  std::vector<float> speech;           ///< It starts soon after the text, and goes on after its end.
};

/// A `Result` is always the last event.
using Event = std::variant<Notice, Progress, Text, Result>;

}  // namespace foveal
