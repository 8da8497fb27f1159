#include "jobs/work.h"

#include <fmt/format.h>

#include "jobs/plan.h"
#include "platform/side_by_side.h"

namespace foveal::jobs {
namespace {

/// Taken before the file is read for its answer, so that a change in between is found by the next run.
Stamp stamp_of(const Item& item) {
  if (item.source->holds_requests) return {item.content};
  Stamp stamp = item.source->stamp;
  if (stamp.content == 0 && item.error.empty()) stamp.content = hash_of_file(item.source->path);
  return stamp;
}

}  // namespace

void Tally::count(const Record& record, const Json& fields) {
  ++done;
  if (record.failed) {
    ++failed;
    const Json& error = fields["error"];
    const std::string message = error.is_string() ? error : error["message"];
    new_errors.push_back(message.find(record.id) == std::string::npos ? fmt::format("{}: {}", record.id, message)
                                                                      : message);
    return;
  }
  const Json& answer = fields.contains("response") ? fields["response"]["body"] : fields;
  const Json reason = (answer.contains("choices") ? answer["choices"][0] : answer).value("finish_reason", Json());
  with_notices += answer.value("notices", Json()).empty() ? 0 : 1;
  flagged += answer.contains("flag") ? 1 : 0;
  cut_off += reason == "length" || reason == "repetition" ? 1 : 0;
}

Tally work_through(std::span<const Item* const> items, int at_once, const Question& question, const JobIdentity& job,
                   Engine& engine, const Keep& keep, const std::function<void(const Tally&)>& report) {
  std::atomic<bool> stopping = false;
  Answerer answerer(question, engine, stopping);
  Limits limits = question.limits;
  limits.context = engine.context();
  std::mutex mutex;
  Tally tally;
  std::mutex order;
  std::size_t next = 0;
  const auto do_item = [&](std::size_t /*turn*/) {
    // A recording can be decoded only forwards, so a thread takes its item and that item's sound in one step.
    std::unique_lock in_order(order);
    const std::size_t place = next++;
    const Item& item = *items[place];
    std::future<Media> piece = answerer.read_piece(item);
    in_order.unlock();
    Record record{item.id, id_of_file(item.source->path), job, stamp_of(item)};
    const Json fields = answerer.answer(item, std::move(piece));
    if (stopping) return;
    record.failed = !fields.value("error", Json()).is_null();
    // An engine that cannot recover would fail every item that is left.
    if (record.failed) engine.check_health();
    if (falls_short(fields)) record.limits = limits;
    record.name = item.source->name;
    keep(place, record, fields);
    const std::scoped_lock lock(mutex);
    tally.count(record, fields);
  };
  side_by_side(items.size(), at_once, stopping, do_item, [&] {
    const std::scoped_lock lock(mutex);
    report(tally);
    tally.new_errors.clear();
  });
  return tally;
}

}  // namespace foveal::jobs
