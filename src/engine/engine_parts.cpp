#include "engine/engine_parts.h"

#include <algorithm>

#include "base/units.h"
#include "engine/drafts/draft_sources.h"
#include "engine/limits.h"
#include "media/libvips.h"
#include "runtime/draft_model.h"
#include "runtime/memory_plan.h"

namespace foveal {
namespace {

std::int64_t bytes_of_grammar(const Request& request) {
  constexpr std::int64_t kBytesPerByte = 40;
  std::int64_t text = std::ssize(request.schema) + std::ssize(request.pattern);
  for (const std::string& choice : request.choices) text += std::ssize(choice);
  for (const Tool& tool : request.tools.offered) text += std::ssize(tool.parameters);
  return kBytesPerByte * text;
}

std::int64_t bytes_of_prediction(const Request& request) {
  constexpr std::int64_t kCopiesOfText = 4;
  return request.prediction ? kCopiesOfText * std::ssize(*request.prediction) : 0;
}

/// The answers share the prompt's tokens and positions. Each has its own keys and result, and a grammar's masks and
/// states.
std::int64_t bytes_of_answers(const Prompt& prompt, std::int64_t answers, bool has_grammar) {
  constexpr std::int64_t kMaskBytes = 2'300'000;
  return 16 * std::ssize(prompt.tokens) + 4 * std::ssize(prompt.page_text) +
         answers * (8 * std::ssize(prompt.tokens) + (has_grammar ? kMaskBytes : 0));
}

void cap_notices(std::vector<std::string>& notices) {
  constexpr std::size_t kMostNotices = 100;
  if (notices.size() <= kMostNotices) return;
  notices[kMostNotices - 1] = fmt::format("and {} more notices", notices.size() - kMostNotices + 1);
  notices.resize(kMostNotices);
}

Executor start_ranks(const ModelPlan& plan, const EngineOptions& options, const Tokenizer& tokenizer,
                     const std::function<void(double)>& on_progress) {
  check_draft_tokenizer(plan, tokenizer);
  return {plan, options, on_progress};
}

}  // namespace

EngineParts::EngineParts(const std::filesystem::path& folder, const EngineOptions& options,
                         const std::function<void(double)>& on_progress)
    : plan(folder, options),
      context(fit_context(plan, options, memory_of_all_ranks(options))),
      limits(limits_for(plan, options, context)),
      request_memory(fit_requests(plan, options, memory_of_all_ranks(options))),
      uses_caches(options.prefix_cache_bytes > 0 || options.encoder_cache_bytes > 0),
      guesses(uses_drafts(options)),
      tokenizer(plan.source->files(), plan.family->page_format.markup.tokens),
      generation(plan, tokenizer, notices),
      vocabulary(tokenizer, plan.decoder().vocabulary),
      prompts(plan.source->files(), load_processor(plan, tokenizer), plan.family->answer_format, tokenizer),
      pooler(plan, tokenizer),
      voice(plan, options, context, memory_of_all_ranks(options)),
      executor(start_ranks(plan, options, tokenizer, on_progress)),
      draft(load_draft(plan, *executor.backend(), options, notices)),
      helpers(plan.model().vision ? executor.threads() : 1),
      core(executor, draft.get(), helpers, limits) {
  if (plan.model().vision) start_libvips();
  notices.insert(notices.end(), executor.notices().begin(), executor.notices().end());
  if (options.prefix_cache_bytes > 0 && limits.state_bytes > 0 && limits.schedule.memory.snapshots == 0) {
    notices.push_back(fmt::format("no prompt is reused, since that takes a prefix cache of {} and the memory for it",
                                  format_bytes(2 * limits.state_bytes)));
  }
  if (draft && limits.most_guesses == 0) {
    notices.emplace_back("no memory is left for the states that guesses need, so `draft` only costs time");
  }
}

std::vector<std::unique_ptr<Generation>> EngineParts::prepare(const Request& request, int answers,
                                                              const std::function<void(double)>& on_decoding) {
  const Stopwatch since_submit;
  const HelperPool::Scope helped(helpers);
  const int logits = plan.decoder().vocabulary;
  GenerationParams params = resolve_params(
      request, {generation, prompts.answer_format(), prompts.page_markup(), tokenizer, pooler, logits, context});
  std::optional<SpeechParams> speech;
  if (request.speak) speech = voice.resolve(request);
  std::vector<std::string> about_grammar;
  if (request.on_memory) request.on_memory(bytes_of_grammar(request) + bytes_of_prediction(request));
  const std::shared_ptr<const AnswerGrammar> grammar = AnswerGrammar::of(request, params.format, about_grammar);
  const bool is_drafted = guesses && !request.retrieval;
  const SharedTokens prediction = tokenize_prediction(request, tokenizer, context);

  Prompt prompt = prompts.build(request, context, on_decoding,
                                {.branch_points = limits.schedule.memory.snapshots > 0, .page_text = is_drafted});
  if (const TokenId last = std::ranges::max(prompt.tokens); last >= logits) {
    refuse("the tokenizer gave token {}, but the model has only {}; use the tokenizer that the model came with", last,
           logits);
  }
  prompt.notices.insert(prompt.notices.end(), about_grammar.begin(), about_grammar.end());
  if (speech) {
    const std::int64_t bytes = voice.check_prompt(prompt, *speech);
    if (request.on_memory) request.on_memory(answers * bytes);
    std::ranges::move(voice.load(on_decoding), std::back_inserter(prompt.notices));
    speech->voice = voice.voice();
  }
  cap_notices(prompt.notices);
  params.expects.starts_in_reasoning = prompt.reasoning == Reasoning::kOpen;
  std::optional<PromptKeys> keys;
  const auto after_span = [&] {
    if (on_decoding) on_decoding(1);
  };
  if (uses_caches) keys.emplace(prompt, kBlockUnit, after_span);

  if (request.on_memory) request.on_memory(bytes_of_answers(prompt, answers, grammar != nullptr));
  const auto shared = std::make_shared<const Prompt>(std::move(prompt));
  const auto constraint = [&] {
    return grammar ? std::make_unique<Constraint>(grammar, vocabulary, shared->reasoning, params) : nullptr;
  };
  const DraftSources sources(shared, prediction, tokenizer, draft != nullptr);
  std::vector<std::unique_ptr<Generation>> generations;
  for (int i = 0; i < answers; ++i, ++params.seed) {
    auto answer = std::make_unique<Generation>(shared, keys, params, constraint(), tokenizer, since_submit);
    if (prediction) answer->compare_with(prediction);
    if (speech) answer->speak_with(*speech, tokenizer);
    if (is_drafted) answer->drafts() = {sources.make_drafters(constraint()), logits};
    generations.push_back(std::move(answer));
  }
  return generations;
}

}  // namespace foveal
