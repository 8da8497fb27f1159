#include "foveal/engine.h"

#include "engine/engine_parts.h"

namespace foveal {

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
const std::vector<std::string>& Engine::notices() const { return parts_->notices; }
Profile Engine::profile() const { return parts_->executor.backend()->profile(); }

void Engine::check_health() const {
  parts_->executor.check_health();
  if (parts_->draft) parts_->draft->check_weights();
}

}  // namespace foveal
