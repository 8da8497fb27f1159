#include "api/plain_call.h"

namespace foveal::api {
namespace {

class PlainReply final : public Reply {
 public:
  PlainReply(const PlainCall& call, ServedModel model) : Reply(call), call_(call), model_(std::move(model)) {}

  Json whole() override {
    Json body = call_.write({model_, results(), usage()});
    if (!notices().empty()) body["notices"] = notices();
    return body;
  }

 private:
  const PlainCall& call_;
  ServedModel model_;
};

}  // namespace

PlainCall::PlainCall(Work kind, const Field& body, std::function<Json(const Outcome&)> writer)
    : write(std::move(writer)) {
  work = kind;
  model = model_in(body);
}

std::unique_ptr<Reply> PlainCall::start_reply(const ServedModel& served) const {
  return std::make_unique<PlainReply>(*this, served);
}

void PlainCall::take_prompts_of(Call& other) {
  prompts = std::move(other.prompts);
  notices = std::move(other.notices);
  remark = std::move(other.remark);
}

std::optional<std::string> model_in(const Field& body) {
  const std::string name = body["model"].text_if_given();
  return name.empty() ? std::nullopt : std::optional(name);
}

}  // namespace foveal::api
