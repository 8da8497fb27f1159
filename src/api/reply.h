#pragma once

#include <unordered_set>

#include "api/call.h"
#include "api/protocol.h"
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
  virtual Json whole() = 0;

  /// Takes more of an answer, and gives its frames if the call is streamed.
  virtual std::string text_frames(int /*index*/, const Text& /*news*/) { return {}; }

  // These give the other bytes of a stream, which may be any number of frames or none.

  virtual std::string opening_frames(int /*index*/, int /*prompt_tokens*/) { return {}; }
  /// Follows `record` for the same answer.
  virtual std::string closing_frames(int /*index*/) { return {}; }
  /// Follows the closing frames of all answers.
  virtual std::string last_frames() { return {}; }
  /// Ends a stream that has opened, where the protocol's own frame would not do.
  virtual std::string failure_frames(const Failure& /*failure*/) { return {}; }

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

/// 24 random hexadecimal digits.
std::string new_id();

}  // namespace foveal::api
