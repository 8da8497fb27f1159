#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace foveal {

using TokenId = std::int32_t;

class PdfReader;

struct PageRange {
  int first = 1;
  int last = std::numeric_limits<int>::max();
};

/// An undecoded file. Its content decides its kind; the name appears only in notices and errors.
struct Media {
  std::string name;
  std::shared_ptr<const std::string> bytes;
  /// PDFs, video and sound stay on disk, where they must remain until `submit` returns. Then `bytes` is only their
  /// start.
  std::filesystem::path path;
  /// Whether an image is shown in at most 256 tokens.
  bool low_detail = false;
  /// One page of a PDF or TIFF, from 1. With 0 the request's `pages` decides.
  int page = 0;
  /// Whether a PDF's page is drawn in the model's other way, for a second try.
  bool redrawn = false;
  /// foveal sets this, so that the pages of a PDF share one open copy.
  std::shared_ptr<PdfReader> pdf_reader;
  std::vector<PageRange> pages;  ///< In place of the request's.
  /// Unless it is empty, this is a video that is given as these pictures, and it has no `bytes`.
  std::vector<Media> frames;
  double frame_rate = 2;  ///< How many of those make a second, unless the request has an `fps`.
  /// Unless it is null, this is a sound of one channel at `kSampleRate`, and it has no `bytes`. It is heard whole.
  std::shared_ptr<const std::vector<float>> samples;

  static constexpr int kSampleRate = 16000;

  static Media from_file(const std::filesystem::path& path);
};

/// UTF-8 text or a file.
using Part = std::variant<std::string, Media>;

struct ToolCall {
  std::string name;
  std::string arguments;    ///< A JSON object, as text. In a past message it may be any text.
  bool is_cut_off = false;  ///< The answer ended inside it. See `ToolUse::in_pieces`.
};

struct Message {
  std::string role;  ///< "system", "user", "assistant" or "tool".
  std::vector<Part> content;
  std::optional<std::string> reasoning_content;
  std::vector<ToolCall> tool_calls;
};

/// An option left empty takes its value from the model's generation_config.json.
struct Sampling {
  std::optional<int> max_tokens;     ///< Empty is the model's `max_new_tokens`, or else no limit.
  std::optional<float> temperature;  ///< 0 is greedy.
  std::optional<float> top_p;
  std::optional<int> top_k;  ///< 0 keeps every token.
  std::optional<float> min_p;
  std::optional<float> presence_penalty;
  std::optional<float> frequency_penalty;
  std::optional<float> repetition_penalty;
  std::optional<std::uint64_t> seed;  ///< Empty draws a new one.
  std::vector<std::string> stop;
  bool ignore_eos = false;
  std::map<TokenId, float> logit_bias;
  bool stop_loops = false;  ///< Ends an answer that keeps repeating itself.
  /// Empty leaves special tokens out of the text, save those that the model writes its answers in, such as DocTags.
  std::optional<bool> skip_special_tokens;
  bool include_stop_str_in_output = false;  ///< And the end-of-sequence token, if special tokens are kept.
  std::vector<TokenId> stop_token_ids;      ///< They end the answer as the end-of-sequence token does.
};

/// What is taken of each video and sound file.
struct ClipOptions {
  std::optional<double> fps;      ///< Frames for each second. Empty is 2, or fewer if the tokens would not last.
  std::optional<int> max_frames;  ///< Empty is the model's own limit.
  int max_video_tokens = 4096;    ///< For a video's frames. 0 is the model's own limit.
  double start = 0;               ///< In seconds.
  std::optional<double> end;
  bool audio = true;  ///< Whether a video's sound is taken.
  bool video = true;  ///< Whether its frames are.
};

struct Tool {
  std::string name;
  std::string description;
  std::string parameters;  ///< A JSON Schema, as text. May be empty.
  bool strict = false;     ///< Whether the arguments must fit it even in a call that the model chose to make.
};

struct ToolUse {
  enum class Choice { kAuto, kNone, kRequired };

  std::vector<Tool> offered;
  Choice choice = Choice::kAuto;
  std::vector<std::string> only;  ///< The names that may be called. Empty allows all.
  bool parallel = true;           ///< Whether an answer may hold several calls.
  /// Each call is also reported as it is written. One that is cut off then stays a call, and does not become text.
  bool in_pieces = false;
};

/// Asks for a passage's `Result::embedding`.
struct Embed {
  int dimensions = 0;     ///< Keeps only the first so many, and normalises those. 0 keeps all.
  bool is_query = false;  ///< The model's own instruction for queries applies, unless there is another.
};

/// Asks for the `Result::score` of a passage, as an answer to the query.
struct Rerank {
  std::vector<Part> query;
};

/// Turns a request into one that generates nothing. Its one message, or its token ids, are the passage.
struct Retrieval {
  std::variant<Embed, Rerank> task;
  std::optional<std::string> instruction;  ///< Says what is being searched for.
  bool truncate = false;                   ///< A prompt that is too long loses the end of its passage, with a notice.
  std::optional<int> max_tokens;           ///< What is too long, where that is less than the context.
};

struct Request {
  std::vector<Message> messages;
  Sampling sampling;
  bool raw = false;             ///< No chat template: the one message is the prompt, and its control tokens are live.
  std::optional<bool> think;    ///< The template's `enable_thinking`.
  int max_image_tokens = 2048;  ///< For each image. 0 is the model's own limit.
  int logprobs = 0;             ///< How many of the likeliest tokens to report at each step.
  ClipOptions clips;

  std::vector<TokenId> prompt_token_ids;  ///< The whole prompt, in place of messages.
  std::string template_variables;         ///< More for the chat template, as the text of a JSON object.
  std::optional<int> min_pixels;          ///< In place of the processor's range for each image.
  std::optional<int> max_pixels;
  std::optional<std::int64_t> max_source_pixels;  ///< A larger picture is refused before it is decoded.

  std::string schema;  ///< A JSON Schema, as text, that the answer must fit. See `show_schema`.
  ToolUse tools;
  bool split_reasoning = false;  ///< Moves the reasoning out of the text, as a schema also does.
  bool scores = false;           ///< Reports each token's `TokenScore`.
  bool echo = false;             ///< The text and the scores start with the prompt's, and `max_tokens` may be 0.

  std::vector<PageRange> pages;  ///< Of each PDF, and each TIFF of several pages. Empty takes all.

  /// Limits an answer for which neither `sampling.max_tokens` nor the model's `max_new_tokens` is set.
  std::optional<int> fallback_max_tokens;

  /// Unless it is empty, it stands in for `think`: "none" turns thinking off, and any other word turns it on. The
  /// template gets the nearest that it takes of "minimal", "low", "medium", "high", "xhigh" and "max".
  std::string reasoning_effort;

  bool continue_final_message = false;  ///< The answer goes on from the last message's text, and starts no new message.
  std::string password;                 ///< For the PDFs that need one.

  bool trim_margins = false;  ///< Cuts the blank border off each image and page, which then takes fewer tokens.

  /// The answers of requests with the same number take turns with others as one. With 0, only those of one
  /// `submit_many` do.
  std::uint64_t group = 0;
  /// While the request is submitted, this is told about how many more bytes it will take, before it takes them. It may
  /// wait for them, or throw. A negative number gives bytes back.
  std::function<void(std::int64_t)> on_memory;

  /// Text that the answer will probably resemble. It can make the answer come sooner, and never changes it.
  std::optional<std::string> prediction;

  bool show_schema = false;  ///< Adds the `schema` to the user's last message.
  // Each of these stands in for a schema, and binds an answer that is plain text.
  std::vector<std::string> choices;  ///< The answer is one of these.
  std::string pattern;               ///< A regular expression that the whole answer matches.

  std::optional<int> max_reasoning_tokens;  ///< After so many, the model has to close its reasoning.
  std::optional<Retrieval> retrieval;

  /// Follows what the chat template wrote, so that the answer goes on from it. Its control tokens are live.
  std::string answer_start;

  bool speak = false;                      ///< The model also says its answer. See `Result::speech`.
  std::string voice;                       ///< Empty is the model's usual one.
  std::optional<float> voice_temperature;  ///< 0 is greedy. Empty is the model's own.
};

}  // namespace foveal
