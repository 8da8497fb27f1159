#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "api/media_url.h"
#include "base/json.h"

namespace foveal::api {

class Reply;

/// A client's call for answers, as the engine's requests. Each API adds what its replies depend on.
struct Call {
  virtual ~Call() = default;

  /// The call must outlive its reply.
  virtual std::unique_ptr<Reply> start_reply(std::string served_model) const = 0;

  int answers() const { return choices * static_cast<int>(prompts.size()); }

  std::optional<std::string> model;
  std::vector<Request> prompts;
  int choices = 1;  ///< For each prompt.
  bool stream = false;
  std::vector<std::string> notices;
};

/// Reads the body of a call to one route. `defaults` holds for whatever the body leaves open.
using CallReader =
    std::function<std::unique_ptr<Call>(const Json& body, const Request& defaults, const MediaOpener& open)>;

}  // namespace foveal::api
