#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "api/media_url.h"
#include "base/json.h"

namespace foveal::api {

class Reply;
struct ServedModel;

/// A client's call for answers, as the engine's requests. Each API adds what its replies depend on.
struct Call {
  /// What is done with the prompts. To load the model, there need be none.
  enum class Work { kGenerate, kEmbed, kRerank, kTokenize, kDetokenize, kLoad };

  virtual ~Call() = default;

  /// The call must outlive its reply.
  virtual std::unique_ptr<Reply> start_reply(const ServedModel& served) const = 0;

  int answers() const { return choices * static_cast<int>(prompts.size()); }

  Work work = Work::kGenerate;
  std::optional<std::string> model;
  std::optional<double> keep_alive_s;  ///< How long the model stays loaded once it is idle.
  std::vector<Request> prompts;
  int choices = 1;  ///< For each prompt.
  bool stream = false;
  bool adds_special_tokens = true;  ///< To a raw prompt that is only tokenised.
  std::vector<std::string> notices;
  std::string remark;  ///< For the log, so it holds nothing that the client wrote.
};

/// Reads the body of a call to one route. `defaults` holds for whatever the body leaves open. Its `on_memory`, if it
/// has one, is told of any memory that the call takes beyond what the body's size suggests.
using CallReader =
    std::function<std::unique_ptr<Call>(const Json& body, const Request& defaults, const MediaOpener& open)>;

}  // namespace foveal::api
