#include "foveal/engine.h"

#include <algorithm>
#include <limits>

#include "base/units.h"
#include "engine/engine_core.h"
#include "families/registry.h"
#include "media/libvips.h"
#include "prompt/builder.h"
#include "runtime/generation_config.h"
#include "runtime/memory_plan.h"

namespace foveal {
namespace {

constexpr int kMostRunning = 64;

EngineCore::Limits limits_for(const ModelPlan& plan, const EngineOptions& options, int context) {
  if (options.prefill_chunk < 0) refuse("prefill_chunk is {}, but must be 0 or more", options.prefill_chunk);
  if (options.kv_contexts < 1) refuse("kv_contexts is {}, but must be 1 or more", options.kv_contexts);
  if (options.step_ms < 0 || options.prefix_cache_bytes < 0 || options.encoder_cache_bytes < 0) {
    refuse("step_ms, prefix_cache_bytes and encoder_cache_bytes must be 0 or more");
  }
  const std::int64_t available = memory_of_all_ranks(options);
  const std::int64_t block_bytes = kBlockUnit * kv_bytes_of_all_ranks(plan, options);
  const std::int64_t snapshot_bytes = state_bytes(plan, options.tensor_parallel);
  StateManager::Limits memory{.blocks = ceil_div(fit_kv_cache(plan, options, context, available), kBlockUnit),
                              .block_size = kBlockUnit};
  if (snapshot_bytes > 0) {
    // Snapshots get half of the prefix cache, and at most half of the states that one sequence leaves.
    const int states = fit_states(plan, options, available);
    memory.snapshots =
        static_cast<int>(std::min<std::int64_t>(options.prefix_cache_bytes / 2 / snapshot_bytes, (states - 1) / 2));
    memory.sequences = std::min(kMostRunning, (states - memory.snapshots) / 2);
  }
  const bool can_resume = snapshot_bytes == 0 || memory.snapshots > 0;
  const std::int64_t idle_bytes = can_resume ? options.prefix_cache_bytes - memory.snapshots * snapshot_bytes : 0;
  memory.idle_blocks = static_cast<int>(std::min<std::int64_t>(memory.blocks, idle_bytes / block_bytes));
  return {
      .schedule = {.memory = memory,
                   .prefill_chunk = options.prefill_chunk > 0 ? options.prefill_chunk : std::numeric_limits<int>::max(),
                   .running = snapshot_bytes > 0 ? memory.sequences : kMostRunning},
      .block_bytes = block_bytes,
      .state_bytes = snapshot_bytes,
      .encoder_cache_bytes = options.encoder_cache_bytes,
      .step_ms = options.step_ms};
}

std::int64_t bytes_of_grammar(const Request& request) {
  constexpr std::int64_t kBytesPerByte = 40;
  std::int64_t text = std::ssize(request.schema);
  for (const Tool& tool : request.tools.offered) text += std::ssize(tool.parameters);
  return kBytesPerByte * text;
}

/// The answers share the prompt's tokens and positions. Each has its own keys and result, and a grammar's masks.
std::int64_t bytes_of_answers(const Prompt& prompt, std::int64_t answers, bool has_grammar) {
  constexpr std::int64_t kMaskBytes = 2'000'000;
  return 16 * std::ssize(prompt.tokens) + answers * (8 * std::ssize(prompt.tokens) + (has_grammar ? kMaskBytes : 0));
}

void cap_notices(std::vector<std::string>& notices) {
  constexpr std::size_t kMostNotices = 100;
  if (notices.size() <= kMostNotices) return;
  notices[kMostNotices - 1] = fmt::format("and {} more notices", notices.size() - kMostNotices + 1);
  notices.resize(kMostNotices);
}

}  // namespace

/// What is quick to refuse comes before the weights.
struct Engine::Parts {
  Parts(const std::filesystem::path& folder, const EngineOptions& options,
        const std::function<void(double)>& on_progress)
      : plan(folder, options),
        context(fit_context(plan, options, memory_of_all_ranks(options))),
        limits(limits_for(plan, options, context)),
        request_memory(fit_requests(plan, options, memory_of_all_ranks(options))),
        uses_caches(options.prefix_cache_bytes > 0 || options.encoder_cache_bytes > 0),
        tokenizer(plan.source->files(), plan.family->page_format.markup.tokens),
        generation(plan, tokenizer, notices),
        vocabulary(tokenizer, plan.decoder().vocabulary),
        prompts(plan.source->files(), load_processor(*plan.family, plan.architecture, plan.source->files(), tokenizer),
                plan.family->answer_format, tokenizer),
        executor(plan, options, on_progress),
        helpers(plan.model().vision ? executor.threads() : 1),
        core(executor, helpers, limits) {
    if (plan.model().vision) start_libvips();
    notices.insert(notices.end(), executor.notices().begin(), executor.notices().end());
    if (options.prefix_cache_bytes > 0 && limits.state_bytes > 0 && limits.schedule.memory.snapshots == 0) {
      notices.push_back(fmt::format("no prompt is reused, since that takes a prefix cache of {} and the memory for it",
                                    format_bytes(2 * limits.state_bytes)));
    }
  }

  std::vector<std::string> notices;
  ModelPlan plan;
  int context;
  EngineCore::Limits limits;
  std::int64_t request_memory;
  bool uses_caches;
  Tokenizer tokenizer;
  GenerationConfig generation;
  ConstraintVocabulary vocabulary;
  PromptBuilder prompts;
  Executor executor;
  HelperPool helpers;
  EngineCore core;
};

Engine::Engine(const std::filesystem::path& folder, const EngineOptions& options,
               const std::function<void(double)>& on_progress)
    : parts_(std::make_unique<Parts>(folder, options, on_progress)) {}

Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

Stream Engine::submit(const Request& request) { return submit(request, {}); }

Stream Engine::submit(const Request& request, const std::function<void(double)>& on_decoding) {
  return std::move(submit_many(request, 1, on_decoding).front());
}

std::vector<Stream> Engine::submit_many(const Request& request, int answers,
                                        const std::function<void(double)>& on_decoding) {
  const Stopwatch since_submit;
  Parts& parts = *parts_;
  const HelperPool::Scope helped(parts.helpers);
  const int logits = parts.plan.decoder().vocabulary;
  GenerationParams params = resolve_params(request, {parts.generation, parts.prompts.answer_format(),
                                                     parts.prompts.page_markup(), parts.tokenizer, logits, context()});
  std::vector<std::string> notices;
  if (request.on_memory) request.on_memory(bytes_of_grammar(request));
  const std::shared_ptr<const AnswerGrammar> grammar = AnswerGrammar::of(request, params.format, notices);

  Prompt prompt = parts.prompts.build(request, context(), on_decoding, parts.limits.schedule.memory.snapshots > 0);
  if (const TokenId last = std::ranges::max(prompt.tokens); last >= logits) {
    refuse("the tokenizer gave token {}, but the model has only {}; use the tokenizer that the model came with", last,
           logits);
  }
  prompt.notices.insert(prompt.notices.end(), notices.begin(), notices.end());
  cap_notices(prompt.notices);
  params.expects.starts_in_reasoning = prompt.reasoning == Reasoning::kOpen;
  std::optional<PromptKeys> keys;
  const auto after_span = [&] {
    if (on_decoding) on_decoding(1);
  };
  if (parts.uses_caches) keys.emplace(prompt, kBlockUnit, after_span);

  if (request.on_memory) request.on_memory(bytes_of_answers(prompt, answers, grammar != nullptr));
  const auto shared = std::make_shared<const Prompt>(std::move(prompt));
  std::vector<Stream> streams;
  std::vector<std::unique_ptr<Generation>> generations;
  for (int i = 0; i < answers; ++i, ++params.seed) {
    auto constraint =
        grammar ? std::make_unique<Constraint>(grammar, parts.vocabulary, shared->reasoning, params.end_tokens)
                : nullptr;
    generations.push_back(
        std::make_unique<Generation>(shared, keys, params, std::move(constraint), parts.tokenizer, since_submit));
    streams.emplace_back(generations.back()->channel());
  }
  parts.core.add(std::move(generations), request.group);
  return streams;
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
std::string_view Engine::page_markup() const { return parts_->prompts.page_markup().name; }
int Engine::threads() const { return parts_->executor.threads(); }
std::int64_t Engine::request_memory() const { return parts_->request_memory; }
Statistics Engine::statistics() const { return parts_->core.statistics(); }
void Engine::check_health() const { parts_->executor.check_health(); }
const std::vector<std::string>& Engine::notices() const { return parts_->notices; }
Profile Engine::profile() const { return parts_->executor.backend()->profile(); }

}  // namespace foveal
