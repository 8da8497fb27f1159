#pragma once

#include <mutex>
#include <set>
#include <span>
#include <unordered_map>

#include "jobs/output_file.h"
#include "jobs/record.h"

namespace foveal::jobs {

/// A job's file of results, which it holds alone.
class Results {
 public:
  /// What is known of an item's last line.
  struct Entry {
    const std::string* source;
    const JobIdentity* job;
    Stamp stamp;
    bool failed;
    std::int64_t offset;
    std::optional<Limits> limits;
  };

  /// Mends a torn last line.
  explicit Results(const std::filesystem::path& path);

  /// Null if there is none.
  const Entry* find(const std::string& id) const;
  /// That of the last result from this file which did not fail, or null.
  const Stamp* stamp_of(const std::string& source) const;
  /// The `name` of each source that has one, by its id.
  const std::unordered_map<std::string, std::string>& names() const { return names_; }
  /// Those of the results that did not fail.
  std::set<JobIdentity> jobs() const;

  /// Returns once it is on the disk. Safe from several threads. Only `tidy` looks at it again, so that nothing
  /// grows while the model is in memory.
  void append(const Record& record, const Json& fields);

  /// Leaves one line for each item, in their order. Before those stay the lines of other runs, unless they are from the
  /// `sources` and have failed, gone stale, or are not of `only_job`, which may be null.
  /// Says how many stay that are not of that job.
  int tidy(std::span<const Item> items, std::span<const std::shared_ptr<const Source>> sources,
           const JobIdentity* only_job);

 private:
  void index(Record record);

  OutputFile file_;
  std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
  std::unordered_map<std::string, Stamp> stamps_;
  std::unordered_map<std::string, std::string> names_;
  std::set<JobIdentity> jobs_;
  std::size_t lines_ = 0;
  bool has_grown_ = false;
};

}  // namespace foveal::jobs
