// engine_probe MODEL answers requests with guesses that do not depend on the clock. stdin has the engine's `options`,
// and `rounds`, each a list of requests that run together. A request has OpenAI's `body`, and may have these:
//   known, wrong_place   the tokens to guess, and a place at which to guess wrong
//   asked                how many guesses to ask the draft model for in each step, or with `known` in every other
// It prints each result on a line, with the `guesses` that the draft model made after each length of the answer.
#include <iostream>
#include <map>

#include "../unit/engine/scripted_drafter.h"
#include "api/json_text.h"
#include "api/media_url.h"
#include "api/openai/call.h"
#include "api/result_json.h"
#include "engine/engine_parts.h"
#include "foveal/engine.h"
#include "platform/json_file.h"

namespace foveal {
namespace {

class AskingDrafter final : public Drafter {
 public:
  /// `other` may be null.
  AskingDrafter(int asked, std::unique_ptr<Drafter> other, const Drafts& drafts, Json& seen)
      : asked_(asked), other_(std::move(other)), drafts_(drafts), seen_(seen) {}

  void follow(std::span<const TokenId> answer, Verdict verdict) override {
    if (!is_asking_ || verdict == Verdict::kNotTried || drafts_.accepted() > 0) return;
    for (const Guess& guess : drafts_.guesses()) seen_[std::to_string(answer.size() - 1)].push_back(guess.token);
  }

  std::vector<Guess> propose(std::span<const TokenId> answer, int most) override {
    is_asking_ = !other_ || !is_asking_;
    if (!is_asking_) return other_->propose(answer, std::min(most, asked_));
    return std::vector(std::min(most, asked_), Guess{Guess::kAskModel, 1});
  }

 private:
  int asked_;
  std::unique_ptr<Drafter> other_;
  bool is_asking_ = false;
  const Drafts& drafts_;
  Json& seen_;
};

EngineOptions read_options(const Json& given) {
  const std::map<std::string, Draft> drafts = {{"off", Draft::kOff}, {"auto", Draft::kAuto}, {"mtp", Draft::kMtp}};
  const std::string draft = given.value("draft", "auto");
  return {.device = given.value("is_reference", false) ? Device::kReference : Device::kCpu,
          .threads = given.value("ranks", 1),
          .context = given.value("context", 1024),
          .prefill_chunk = given.value("chunk", 512),
          .cache_weights = false,
          .tensor_parallel = given.value("ranks", 1),
          .kv_contexts = given.value("kv_contexts", 16),
          .draft = drafts.contains(draft) ? drafts.at(draft) : Draft::kModel,
          .draft_model = draft};
}

Request read_request(const Json& body) {
  const auto open = [](const std::string& address, const std::string& source) {
    return api::open_local({}, address, source);
  };
  const auto read = body.contains("prompt") ? api::openai::read_completion_call : api::openai::read_chat_call;
  return read(body, {}, open)->prompts.front();
}

void run_round(EngineParts& engine, const Json& requests) {
  const int vocabulary = engine.plan.decoder().vocabulary;
  std::vector<Json> seen(requests.size(), Json::object());
  std::vector<std::unique_ptr<Generation>> all;
  std::vector<Stream> streams;
  for (const Json& request : requests) {
    Generation& answer = *all.emplace_back(std::move(engine.prepare(read_request(request["body"]), 1, {}).front()));
    std::unique_ptr<Drafter> drafter;
    if (request.contains("known"))
      drafter = std::make_unique<ScriptedDrafter>(request["known"], request["wrong_place"]);
    if (request.contains("asked")) {
      Json& own = seen[streams.size()];
      drafter = std::make_unique<AskingDrafter>(request["asked"], std::move(drafter), answer.drafts(), own);
    }
    if (drafter) use_only(std::move(drafter), answer, vocabulary);
    streams.emplace_back(answer.channel());
  }
  engine.core.add(std::move(all), 0);
  for (std::size_t i = 0; i < streams.size(); ++i) {
    while (const std::optional<Event> event = streams[i].next()) {
      const auto* result = std::get_if<Result>(&*event);
      if (result == nullptr) continue;
      Json line = api::json_of(*result, true);
      line.update({{"guesses", seen[i]},
                   {"cached_tokens", result->cached_tokens},
                   {"preemptions", engine.core.statistics().preemptions}});
      for (const ToolCall& call : result->tool_calls) line["calls"].push_back({call.name, call.arguments});
      std::cout << api::json_text(line) << '\n';
    }
  }
}

}  // namespace
}  // namespace foveal

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  const foveal::Json script = foveal::read_json("/dev/stdin");
  foveal::EngineParts engine(argv[1], foveal::read_options(script["options"]), {});
  for (const foveal::Json& round : script["rounds"]) foveal::run_round(engine, round);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
