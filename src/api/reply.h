#pragma once

#include <unordered_set>

#include "api/call.h"
#include "foveal/result.h"

namespace foveal::api {

struct Usage {
  std::int64_t prompt_tokens = 0;
  std::int64_t cached_tokens = 0;
  std::int64_t completion_tokens = 0;
  std::optional<PredictionCounts> prediction;
};

/// Writes the answers to one call in an API's format, whole or as a stream. Answers are numbered from 0, with all the
/// choices for one prompt before those for the next.
class Reply {
 public:
  explicit Reply(const Call& call) : choices_(call.choices), results_(call.answers()), notices_(call.notices) {}
  virtual ~Reply() = default;

  /// Takes an answer that has ended.
  void record(int index, Result result);
  Usage usage() const;

  /// The body of a reply that is not streamed, once every answer is recorded.
  virtual Json whole() const = 0;

  // These give the bytes of a stream, which may be any number of frames or none.

  virtual std::string opening_frames(int index) const = 0;
  virtual std::string text_frames(int index, const Text& news) = 0;
  /// Follows `record` for the same answer.
  virtual std::string closing_frames(int index) const = 0;
  /// Follows the closing frames of all answers.
  virtual std::string last_frames() const = 0;

 protected:
  const std::vector<Result>& results() const { return results_; }
  /// The call's, and then those of the answers so far, each once.
  const std::vector<std::string>& notices() const { return notices_; }

 private:
  int choices_;
  std::vector<Result> results_;
  std::vector<std::string> notices_;
  std::unordered_set<std::string> said_{notices_.begin(), notices_.end()};
};

}  // namespace foveal::api
