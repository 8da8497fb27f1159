#pragma once

#include "api/field.h"
#include "api/reply.h"

namespace foveal::api {

/// A call whose reply is never streamed, and is made of its results alone.
struct PlainCall : Call {
  struct Outcome {
    const ServedModel& model;
    const std::vector<Result>& results;
    Usage usage;
  };

  /// Takes the `model` of the body.
  PlainCall(Work kind, const Field& body, std::function<Json(const Outcome&)> writer);

  std::unique_ptr<Reply> start_reply(const ServedModel& served) const override;
  /// With its notices.
  void take_prompts_of(Call& other);

  std::function<Json(const Outcome&)> write;  ///< Any notices are added to what it gives.
};

/// Empty if the body names none.
std::optional<std::string> model_in(const Field& body);

}  // namespace foveal::api
