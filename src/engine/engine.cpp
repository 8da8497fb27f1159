#include "foveal/engine.h"

#include <deque>

#include "engine/engine_parts.h"
#include "prompt/checks.h"

namespace foveal {
namespace {

Result await_last_event(Stream& stream, const std::function<void()>& on_waiting) {
  constexpr std::chrono::milliseconds kLookEvery(50);
  for (;;) {
    if (on_waiting) on_waiting();
    if (!stream.wait_for(kLookEvery)) continue;
    std::optional<Event> event = stream.next();
    if (event && std::holds_alternative<Result>(*event)) return std::get<Result>(*std::move(event));
  }
}

}  // namespace

struct Engine::Parts : EngineParts {
  using EngineParts::EngineParts;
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
  std::vector<std::unique_ptr<Generation>> generations = parts_->prepare(request, answers, on_decoding);
  std::vector<Stream> streams;
  streams.reserve(generations.size());
  for (const std::unique_ptr<Generation>& generation : generations) streams.emplace_back(generation->channel());
  parts_->core.add(std::move(generations), request.group);
  return streams;
}

Result Engine::generate(const Request& request) {
  Stream stream = submit(request);
  return await_last_event(stream, {});
}

std::vector<Result> Engine::generate_all(const std::vector<Request>& requests,
                                         const std::function<void()>& on_waiting) {
  // Each holds its decoded files. A few steps' worth of tokens keeps the batch full.
  constexpr std::size_t kMostInFlight = 128;
  constexpr int kAmpleTokens = 8192;
  struct InFlight {
    Stream stream;
    std::int64_t bytes;
  };
  std::deque<InFlight> in_flight;
  int tokens = 0;
  std::vector<Result> results;
  const auto finish_oldest = [&] {
    results.push_back(await_last_event(in_flight.front().stream, on_waiting));
    if (const auto& on_memory = requests[results.size() - 1].on_memory) on_memory(-in_flight.front().bytes);
    tokens -= in_flight.front().stream.prompt_tokens();
    in_flight.pop_front();
  };
  for (const Request& given : requests) {
    Request request = given;
    std::int64_t bytes = 0;
    if (given.on_memory) request.on_memory = [&](std::int64_t more) { given.on_memory(more), bytes += more; };
    Stream stream = submit(request, [&](double) { on_waiting ? on_waiting() : void(); });
    tokens += stream.prompt_tokens();
    in_flight.push_back({std::move(stream), bytes});
    // The other candidates then find the query in the prefix cache.
    const bool leads = results.empty() && given.retrieval && std::holds_alternative<Rerank>(given.retrieval->task);
    if (leads) finish_oldest();
    while (in_flight.size() == kMostInFlight || (in_flight.size() > 1 && tokens > kAmpleTokens)) finish_oldest();
  }
  while (!in_flight.empty()) finish_oldest();
  return results;
}

std::vector<TokenId> Engine::tokenize(const Request& request) const {
  const HelperPool::Scope helped(parts_->helpers);
  return parts_->prompts.build(request, parts_->context, {}, {.may_overflow = true}).tokens;
}

std::vector<TokenId> Engine::tokenize(std::string_view text, bool add_special_tokens) const {
  const Tokenizer& tokenizer = parts_->tokenizer;
  require_utf8(text, "the text");
  check_text_size(std::ssize(text), parts_->context);
  std::vector<TokenId> tokens = tokenizer.encode(text);
  if (!add_special_tokens) return tokens;
  tokens.insert(tokens.begin(), tokenizer.start_tokens().begin(), tokenizer.start_tokens().end());
  tokens.insert(tokens.end(), tokenizer.closing_tokens().begin(), tokenizer.closing_tokens().end());
  return tokens;
}

std::string Engine::detokenize(const std::vector<TokenId>& tokens) const {
  const int known = std::max(parts_->tokenizer.size(), parts_->plan.decoder().vocabulary);
  for (const TokenId token : tokens) {
    if (token < 0 || token >= known) refuse("there is no token {}; this model's run from 0 to {}", token, known - 1);
  }
  return foveal::detokenize(tokens, parts_->tokenizer);
}

std::vector<std::string> Engine::load_voice(const std::function<void(double)>& on_progress) {
  return parts_->voice.load(on_progress);
}

std::string_view Engine::family() const { return parts_->plan.family->name; }
Task Engine::task() const { return parts_->plan.task; }
int Engine::context() const { return parts_->context; }
std::string_view Engine::page_markup() const { return parts_->prompts.page_markup().name; }
int Engine::threads() const { return parts_->executor.threads(); }
std::int64_t Engine::request_memory() const { return parts_->request_memory; }
Statistics Engine::statistics() const { return parts_->core.statistics(); }
const std::vector<std::string>& Engine::notices() const { return parts_->notices; }
Profile Engine::profile() const { return parts_->executor.backend()->profile(); }

void Engine::check_health() const {
  parts_->executor.check_health();
  if (parts_->draft) parts_->draft->check_weights();
  if (const Voice* voice = parts_->voice.voice()) voice->files.check();
}

}  // namespace foveal
