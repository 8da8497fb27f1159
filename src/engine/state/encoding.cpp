#include "engine/state/encoding.h"

namespace foveal {
namespace {

/// A tower's activations take up to three times the memory of its input.
constexpr std::int64_t kWorkingBytesPerValue = 4 * sizeof(float);

}  // namespace

std::vector<std::shared_ptr<Encoding>> Encoding::start(Model& model, std::vector<Input> inputs) {
  const auto work = std::make_shared<Work>();
  std::vector<std::shared_ptr<Encoding>> encodings;
  std::vector<EncoderTask> tasks;
  for (auto& [values, tokens] : inputs) {
    const auto rows = std::make_shared<Buffer>(model.backend(), tokens, model.row_width(values));
    const std::int64_t working_bytes = kWorkingBytesPerValue * std::ssize(values_of(values));
    encodings.push_back(std::make_shared<Encoding>(Encoding(work, rows, working_bytes)));
    work->outputs.push_back(rows);
    tasks.push_back({std::move(values), rows->tensor()});
  }
  work->job.emplace(model.encode(std::move(tasks)));
  return encodings;
}

void Encoding::advance() {
  auto& [outputs, job, failure] = *work_;
  if (job) {
    try {
      job->advance();
    } catch (...) {
      failure = std::current_exception();
    }
    if (job->done()) {
      job.reset();
      outputs.clear();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

double Encoding::progress() const {
  const std::optional<Job>& job = work_->job;
  return job ? job->progress() : 1;
}

std::int64_t Encoding::bytes() const {
  return static_cast<std::int64_t>(sizeof(float) * rows().size()) + (work_->job ? working_bytes_ : 0);
}

}  // namespace foveal
