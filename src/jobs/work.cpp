#include "jobs/work.h"

#include <fmt/core.h>

#include <future>

#include "jobs/plan.h"

namespace foveal::jobs {
namespace {

/// Taken before the file is read for its answer, so that a change in between is found by the next run.
Stamp stamp_of(const Item& item) {
  if (item.source->holds_requests) return {item.content};
  Stamp stamp = item.source->stamp;
  if (stamp.content == 0 && item.error.empty()) stamp.content = hash_of_file(item.source->path);
  return stamp;
}

void count(const Record& record, const Json& fields, Tally& tally) {
  ++tally.done;
  if (record.failed) {
    ++tally.failed;
    const Json& error = fields["error"];
    const std::string message = error.is_string() ? error : error["message"];
    tally.new_errors.push_back(message.find(record.id) == std::string::npos ? fmt::format("{}: {}", record.id, message)
                                                                            : message);
    return;
  }
  const Json& answer = fields.contains("response") ? fields["response"]["body"] : fields;
  const Json& reason = (answer.contains("choices") ? answer["choices"][0] : answer)["finish_reason"];
  tally.with_notices += answer.value("notices", Json()).empty() ? 0 : 1;
  tally.cut_off += reason == "length" || reason == "repetition" ? 1 : 0;
}

}  // namespace

Tally work_through(std::span<const Item* const> items, int at_once, const Question& question, const JobIdentity& job,
                   Engine& engine, Results& results, const std::function<void(const Tally&)>& report) {
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> stopping = false;
  Answerer answerer(question, engine, stopping);
  std::mutex mutex;
  Tally tally;
  const auto take_items = [&] {
    for (std::size_t index = next++; index < items.size(); index = next++) {
      const Item& item = *items[index];
      Record record{item.id, id_of_path(item.source->path), job, stamp_of(item)};
      const Json fields = answerer.answer(item);
      if (stopping) return;
      record.failed = !fields.value("error", Json()).is_null();
      results.append(record, fields);
      const std::scoped_lock lock(mutex);
      count(record, fields, tally);
    }
  };
  const auto or_stop_all = [&](const auto& work) {
    try {
      work();
    } catch (...) {
      stopping = true;
      throw;
    }
  };

  std::vector<std::future<void>> workers;
  or_stop_all([&] {
    while (workers.size() < std::min<std::size_t>(at_once, items.size())) {
      workers.push_back(std::async(std::launch::async, [&] { or_stop_all(take_items); }));
    }
    for (std::future<void>& worker : workers) {
      for (bool is_over = false; !is_over;) {
        is_over = worker.wait_for(std::chrono::milliseconds(200)) == std::future_status::ready;
        const std::scoped_lock lock(mutex);
        report(tally);
        tally.new_errors.clear();
      }
      worker.get();
    }
  });
  return tally;
}

}  // namespace foveal::jobs
