#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "foveal/error.h"
#include "foveal/options.h"
#include "foveal/profile.h"
#include "foveal/request.h"
#include "foveal/result.h"
#include "foveal/statistics.h"

namespace foveal {

class Channel;

/// The events of one request. Destroying it cancels the request.
class Stream {
 public:
  explicit Stream(std::shared_ptr<Channel> channel);
  Stream(Stream&&) noexcept = default;
  Stream& operator=(Stream&&) = delete;
  ~Stream();

  /// Waits for the next event. Gives nothing once the `Result` has been taken, and throws if the request failed.
  std::optional<Event> next();

  /// Waits at most so long until `next` would not wait, and says whether that is so.
  bool wait_for(std::chrono::milliseconds patience);

  int prompt_tokens() const;

  /// Ends the request soon, with a `Result` of what there is so far. Safe in any thread and in a signal handler.
  void cancel() noexcept;

 private:
  std::shared_ptr<Channel> channel_;
};

/// A loaded model. Any number of threads may submit requests to it.
class Engine {
 public:
  /// Loads the checkpoint in `folder`, telling `on_progress` what share of it is done.
  explicit Engine(const std::filesystem::path& folder, const EngineOptions& options = {},
                  const std::function<void(double)>& on_progress = {});
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();

  /// Decodes the request's files and queues it. Throws `InputError` for a bad request.
  Stream submit(const Request& request);
  /// Also tells `on_decoding` what share of each video and sound file is done. What that throws ends the call.
  Stream submit(const Request& request, const std::function<void(double)>& on_decoding);

  /// Asks for several answers, with seeds that count up from the request's. Its files are decoded once.
  std::vector<Stream> submit_many(const Request& request, int answers,
                                  const std::function<void(double)>& on_decoding = {});

  /// Submits the request and waits for its result.
  Result generate(const Request& request);

  /// The same for many, which run as a batch. It is meant for those that have a `Request::retrieval`. `on_waiting` is
  /// called often, and what it throws cancels them.
  std::vector<Result> generate_all(const std::vector<Request>& requests, const std::function<void()>& on_waiting = {});

  /// The request's prompt, whose text may be longer than the context. Nothing is computed.
  std::vector<TokenId> tokenize(const Request& request) const;
  /// Control tokens in the text are live. `add_special_tokens` adds what the tokenizer puts around a text.
  std::vector<TokenId> tokenize(std::string_view text, bool add_special_tokens) const;
  /// With control tokens spelled out.
  std::string detokenize(const std::vector<TokenId>& tokens) const;

  /// Does now what the first request with `speak` would do, and gives any notices. Throws if the model cannot speak.
  std::vector<std::string> load_voice(const std::function<void(double)>& on_progress = {});

  /// Such as "Qwen3-VL".
  std::string_view family() const;
  /// Never `Task::kAuto`.
  Task task() const;
  /// The most tokens that a prompt and its answer can hold together.
  int context() const;
  /// What the model transcribes a page in: "doctags" or "qwenvl". Empty if it was not trained to. See ocr.h.
  std::string_view page_markup() const;
  int threads() const;
  /// The bytes that the model and its caches leave for the requests themselves. See `Request::on_memory`.
  std::int64_t request_memory() const;
  Statistics statistics() const;

  /// Throws the cause if the engine can answer no more, as when its weights were overwritten or its GPU has failed.
  void check_health() const;

  /// What loading could not do, and went on without.
  const std::vector<std::string>& notices() const;

  /// Every operation so far. It measures the machine's limits, which takes seconds, so call it between requests.
  Profile profile() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace foveal
