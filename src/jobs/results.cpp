#include "jobs/results.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "platform/file.h"

namespace foveal::jobs {

Results::Results(const std::filesystem::path& path) : file_(path) {
  if (const auto torn = read_records(path, [&](Record record) { index(std::move(record)); })) file_.truncate(*torn);
  if (file_.size() > 0 && *File(path).map(file_.size() - 1, 1) != std::byte{'\n'}) file_.append("\n");
}

void Results::index(Record record) {
  auto& [source, stamp] = *stamps_.try_emplace(std::move(record.source)).first;
  if (!record.name.empty()) names_[source] = std::move(record.name);
  if (!record.failed) stamp = record.stamp;
  entries_[std::move(record.id)] = {
      &source, &*jobs_.insert(record.job).first, record.stamp, record.failed, record.offset, record.limits};
  ++lines_;
}

const Results::Entry* Results::find(const std::string& id) const {
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : &found->second;
}

const Stamp* Results::stamp_of(const std::string& source) const {
  const auto found = stamps_.find(source);
  return found == stamps_.end() || found->second.content == 0 ? nullptr : &found->second;
}

std::set<JobIdentity> Results::jobs() const {
  std::set<JobIdentity> used;
  for (const auto& [id, entry] : entries_) {
    if (!entry.failed) used.insert(*entry.job);
  }
  return used;
}

void Results::append(const Record& record, const Json& fields) {
  const std::string line = line_of(record, fields);
  const std::scoped_lock lock(mutex_);
  file_.append(line);
  file_.sync();
  has_grown_ = true;
}

int Results::tidy(std::span<const Item> items, std::span<const std::shared_ptr<const Source>> sources,
                  const JobIdentity* only_job) {
  file_.check_untouched();
  if (std::exchange(has_grown_, false)) {
    lines_ = 0;
    entries_.clear();
    read_records(file_.path(), [&](Record record) { index(std::move(record)); });
  }
  std::unordered_set<const Entry*> current;
  for (const Item& item : items) {
    const Entry* entry = find(item.id);
    if (entry == nullptr) {
      fail("{} was edited while foveal wrote it, and has lost {}; run the same command again", file_.path().string(),
           item.id);
    }
    current.insert(entry);
  }
  std::unordered_map<std::string, std::uint64_t> contents;
  if (current.size() < entries_.size()) {
    for (const auto& source : sources) contents[id_of_file(source->path)] = source->stamp.content;
  }
  std::vector<std::int64_t> kept;
  int of_other_jobs = 0;
  for (const auto& [id, entry] : entries_) {
    if (current.contains(&entry)) continue;
    const bool is_other = only_job != nullptr && !entry.job->is_same_as(*only_job);
    if (const auto now = contents.find(*entry.source); now != contents.end()) {
      if (entry.failed || is_other || (now->second != 0 && now->second != entry.stamp.content)) continue;
    }
    kept.push_back(entry.offset);
    of_other_jobs += is_other && !entry.failed ? 1 : 0;
  }
  std::ranges::sort(kept);
  for (const Item& item : items) kept.push_back(entries_.at(item.id).offset);
  if (kept.size() == lines_ && std::ranges::is_sorted(kept)) return of_other_jobs;

  LineReader lines(file_.path());
  Replacement tidied(file_.path());
  for (const std::int64_t offset : kept) tidied.append(lines.at(offset) + "\n");
  file_.check_untouched();
  tidied.finish();
  return of_other_jobs;
}

}  // namespace foveal::jobs
