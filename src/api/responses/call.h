#pragma once

#include "api/call.h"
#include "api/responses/store.h"
#include "api/responses/tools.h"

namespace foveal::api::responses {

/// A call to /v1/responses.
struct Call : api::Call {
  std::unique_ptr<api::Reply> start_reply(const ServedModel& served) const override;

  ToolIdentities tools;
  Json settings;           ///< Those that a response repeats.
  Store* store = nullptr;  ///< Null if the response is not to be kept.
  std::string input;       ///< For the store.
};

// With its store bound, each of these is a `CallReader`.

std::unique_ptr<Call> read_call(Store& store, const Json& body, const Request& defaults, const MediaOpener& open);
std::unique_ptr<api::Call> read_count_call(Store& store, const Json& body, const Request& defaults,
                                           const MediaOpener& open);

}  // namespace foveal::api::responses
