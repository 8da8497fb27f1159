#include "foveal/engine.h"

#include <algorithm>
#include <limits>
#include <random>

#include "backend/devices.h"
#include "engine/loader.h"
#include "engine/memory_plan.h"
#include "engine/runner.h"
#include "prompt/builder.h"

namespace foveal {
namespace {

constexpr int kMostRunning = 64;

Scheduler::Limits limits_for(const EngineOptions& options, int context) {
  if (options.prefill_chunk < 0) refuse("prefill_chunk is {}, but must be 0 or more", options.prefill_chunk);
  return {.blocks = ceil_div(context, kBlockUnit),
          .block_size = kBlockUnit,
          .prefill_chunk = options.prefill_chunk > 0 ? options.prefill_chunk : std::numeric_limits<int>::max(),
          .running = kMostRunning};
}

std::uint64_t new_seed() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

}  // namespace

/// What is quick to refuse comes before the weights.
struct Engine::Parts {
  Parts(const std::filesystem::path& folder, const EngineOptions& options,
        const std::function<void(double)>& on_progress)
      : settings(ModelConfig::read_settings(folder, options.config)),
        config(ModelConfig::from(settings)),
        threads(threads_per_rank(config, options)),
        ranks_here(uses_mpi(options) ? 1 : options.tensor_parallel),
        context(fit_context(config, options, memory_of_all_ranks(options))),
        limits(limits_for(options, context)),
        defaults(folder, settings),
        tokenizer(folder),
        prompts(folder, settings, tokenizer),
        backend(make_backend(options.device, options.precision, threads)),
        team(folder, config, options, limits.blocks * limits.block_size),
        model(load_model(folder, config, *backend,
                         {options.cache_weights, threads, on_progress,
                          [this](std::string text) { notices.push_back(std::move(text)); }, options.weights},
                         team.ranks())),
        runner(*model, *backend, team, limits) {
    team.await_others();
  }

  Settings settings;
  ModelConfig config;
  int threads;  ///< Of each rank.
  int ranks_here;
  int context;
  Scheduler::Limits limits;
  GenerationDefaults defaults;
  Tokenizer tokenizer;
  PromptBuilder prompts;
  std::vector<std::string> notices;
  std::unique_ptr<Backend> backend;
  Team team;
  std::unique_ptr<Model> model;
  Runner runner;
};

Engine::Engine(const std::filesystem::path& folder, const EngineOptions& options,
               const std::function<void(double)>& on_progress)
    : parts_(std::make_unique<Parts>(folder, options, on_progress)) {}

Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

Stream Engine::submit(const Request& request) { return submit(request, {}); }

Stream Engine::submit(const Request& request, const std::function<void(double)>& on_decoding) {
  const Stopwatch since_submit;
  const Sampling& sampling = request.sampling;
  if (request.logprobs < 0) refuse("logprobs is {}, but must be 0 or more", request.logprobs);
  Answer::Terms terms{.rules = parts_->defaults.resolve(sampling),
                      .seed = sampling.seed ? *sampling.seed : new_seed(),
                      .end_tokens = sampling.ignore_eos ? std::vector<TokenId>() : parts_->defaults.end_tokens(),
                      .stop_strings = sampling.stop,
                      .max_tokens = sampling.max_tokens,
                      .context = context(),
                      .logprobs = request.logprobs};

  Prompt prompt = parts_->prompts.build(request, context(), on_decoding);
  if (prompt.tokens.empty()) refuse("the prompt is empty; give some text");
  if (const TokenId last = std::ranges::max(prompt.tokens); last >= parts_->config.decoder.vocabulary) {
    refuse("the tokenizer gave token {}, but the model has only {}; use the tokenizer that the model came with", last,
           parts_->config.decoder.vocabulary);
  }

  Answer answer(std::move(terms), prompt, parts_->tokenizer, since_submit);
  Stream stream(answer.channel());
  parts_->runner.add(std::make_unique<Generation>(std::move(prompt), std::move(answer)));
  return stream;
}

Result Engine::generate(const Request& request) {
  Stream stream = submit(request);
  Result result;
  while (std::optional<Event> event = stream.next()) {
    if (auto* last = std::get_if<Result>(&*event)) result = std::move(*last);
  }
  return result;
}

int Engine::context() const { return parts_->context; }
int Engine::threads() const { return parts_->threads * parts_->ranks_here; }
const std::vector<std::string>& Engine::notices() const { return parts_->notices; }
Profile Engine::profile() const { return parts_->backend->profile(); }

}  // namespace foveal
