#include "foveal/engine.h"

#include <gtest/gtest.h>

#include <thread>

#include "base/json.h"
#include "engine/engine_parts.h"
#include "engine/limits.h"
#include "engine/scripted_drafter.h"
#include "engine/tiny_model.h"
#include "runtime/memory_plan.h"
#include "support/refusal.h"

namespace foveal {
namespace {

Request question(int number) {
  std::vector<Part> parts = {std::string(1 + 4 * number, static_cast<char>('a' + number))};
  if (number % 2 == 0) parts.emplace_back(Media::from_file(FOVEAL_TEST_DATA "/media/reference/scene.png"));
  return {.messages = {{"user", parts}},
          .sampling = {.max_tokens = 40, .temperature = 1, .seed = number},
          .max_image_tokens = 12,
          .logprobs = 3};
}

std::vector<float> logprobs_of(const Result& result) {
  std::vector<float> values;
  for (const auto& step : result.logprobs) {
    for (const TokenLogprob& token : step) values.push_back(token.logprob);
  }
  return values;
}

Result last_of(Stream& stream) {
  Event last;
  while (auto event = stream.next()) last = *event;
  return std::get<Result>(last);
}

class Engines : public testing::Test {
 protected:
  void SetUp() override { setenv("FOVEAL_CACHE", (model.folder.path() / "packed").c_str(), 1); }

  Engine load(const EngineOptions& options = {}) const { return Engine(model.folder.path(), options); }

  TinyModel model;
};

TEST_F(Engines, GiveEachOfManyRequestsTheBitsThatItGetsAlone) {
  constexpr int kRequests = 8;
  Engine alone = load({.threads = 1, .prefix_cache_bytes = 0, .encoder_cache_bytes = 0});
  // The cache holds the longest request and little more, so they preempt each other.
  Engine crowded = load({.threads = 64, .context = 96, .prefill_chunk = 5, .step_ms = 1});
  std::vector<Result> results(2 * kRequests);
  {
    std::vector<std::jthread> users;
    users.reserve(results.size());
    for (int i = 0; i < 2 * kRequests; ++i)
      users.emplace_back([&, i] { results[i] = crowded.generate(question(i / 2)); });
  }
  EXPECT_GT(crowded.statistics().preemptions, 0);
  EXPECT_GT(crowded.statistics().encoder_cache_hits, 0);
  for (int i = 0; i < 2 * kRequests; ++i) {
    const Result expected = alone.generate(question(i / 2));
    ASSERT_EQ(expected.token_ids.size(), 40);
    EXPECT_EQ(results[i].token_ids, expected.token_ids);
    EXPECT_EQ(logprobs_of(results[i]), logprobs_of(expected));
  }
}

TEST_F(Engines, GiveTheSameBitsWhereverAGuessIsWrong) {
  const Result expected = load({.threads = 1, .draft = Draft::kOff}).generate(question(1));
  EngineParts parts(model.folder.path(), {.threads = 2, .context = 96}, {});
  std::vector<std::unique_ptr<Generation>> answers;
  std::vector<Stream> streams;
  for (int place = 1; place < std::ssize(expected.token_ids); ++place) {
    Generation& answer = *answers.emplace_back(std::move(parts.prepare(question(1), 1, {}).front()));
    use_only(std::make_unique<ScriptedDrafter>(expected.token_ids, place), answer, parts.plan.decoder().vocabulary);
    streams.emplace_back(answer.channel());
  }
  parts.core.add(std::move(answers), 0);
  int accepted = 0;
  for (Stream& stream : streams) {
    const Result result = last_of(stream);
    EXPECT_EQ(result.token_ids, expected.token_ids);
    EXPECT_EQ(logprobs_of(result), logprobs_of(expected));
    accepted += result.timings.accepted_tokens;
  }
  EXPECT_GT(accepted, 10 * std::ssize(streams));
}

TEST(Drafts, AreOffOnCudaUnlessTheyAreAskedFor) {
  EXPECT_TRUE(uses_drafts({}));
  EXPECT_FALSE(uses_drafts({.device = Device::kCuda}));
  EXPECT_TRUE(uses_drafts({.device = Device::kCuda, .draft = Draft::kLookup}));
}

TEST_F(Engines, StreamPiecesThatAddUpToTheResult) {
  Engine engine = load();
  Stream stream = engine.submit(question(0));
  std::string text;
  Event last;
  while (auto event = stream.next()) {
    if (const auto* piece = std::get_if<Text>(&*event)) text += piece->text;
    last = *event;
  }
  EXPECT_FALSE(text.empty());
  EXPECT_EQ(std::get<Result>(last).text, text);
}

TEST_F(Engines, EndARequestThatIsCancelledOrOutlivesThem) {
  Request endless = question(0);
  endless.sampling.max_tokens.reset();
  auto engine = std::make_unique<Engine>(load());
  Stream cancelled = engine->submit(endless);
  cancelled.cancel();
  EXPECT_EQ(last_of(cancelled).finish_reason, FinishReason::kCancelled);
  Stream orphan = engine->submit(endless);
  engine.reset();
  EXPECT_EQ(last_of(orphan).finish_reason, FinishReason::kCancelled);
}

TEST_F(Engines, FitTheContextToTheMemoryOrNameWhatWouldFit) {
  Json config = model.folder.files().settings("config.json").json();
  config["text_config"]["vocab_size"] = 2'000'000;  // 96 MB at 8 bits.
  const ModelPlan plan(model.folder.path(), {.config = config.dump()});
  const auto failure = [](const char* words) { return testing::ThrowsMessage<Error>(testing::HasSubstr(words)); };
  EXPECT_EQ(fit_context(plan, {}, 1'000'000'000), 9000);
  EXPECT_EQ(fit_kv_cache(plan, {.kv_contexts = 3}, 9000, 1'000'000'000), 27000);
  EXPECT_EQ(fit_kv_cache(plan, {.kv_contexts = 3}, 9000, 500'000'000), 9000);
  const EngineOptions full{.precision = Precision::kFull, .config = config.dump()};
  EXPECT_THAT([&] { fit_context(ModelPlan(model.folder.path(), full), full, 150'000'000); },
              failure("`precision=int8`"));
  EXPECT_THAT([&] { fit_context(plan, {}, 90'000'000); }, failure("`precision=int4`"));
  EXPECT_THAT([&] { fit_context(plan, {}, 10'000'000); }, failure("smaller model"));
  EXPECT_THAT([&] { fit_context(plan, {.context = 9001}, 1'000'000'000); }, Refuses("limit is 9000"));
}

TEST(Ranks, AgreeWithOneAndEndWithTheirEngine) {
  const TinyModel tiny;
  const Request request{
      .messages = {{"user", {Media::from_file(FOVEAL_TEST_DATA "/media/image/strip_305x30.png"), "Why?"}}},
      .sampling = {.max_tokens = 3, .temperature = 0},
      .max_image_tokens = 4,
      .logprobs = 1};
  const auto last_logprob = [&](int ranks) {
    Engine engine(tiny.folder.path(),
                  {.precision = Precision::kFull, .threads = 6, .cache_weights = false, .tensor_parallel = ranks});
    return engine.generate(request).logprobs.back().front().logprob;
  };
  EXPECT_NEAR(last_logprob(3), last_logprob(1), 0.01);
}

}  // namespace
}  // namespace foveal
