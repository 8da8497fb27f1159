#pragma once

#include "foveal/request.h"
#include "jobs/results.h"
#include "jobs/takes.h"

namespace foveal::jobs {

/// What to do with results from another model, prompt or schema.
enum class OtherJobs { kRefuse, kMix, kRedo };

struct Selection {
  std::vector<std::string> inputs;
  bool per_page = true;
  std::vector<PageRange> pages;
  int shard = 0;  ///< From 0.
  int shards = 1;
  std::string password;
  Takes takes = Takes::kAll;
  /// How recordings are cut into pieces, if they are. It is asked only once one is found.
  std::function<std::optional<Cutting>()> cutting;
  std::function<void(const std::string& id, double share)> on_cutting;
};

struct Inputs {
  std::vector<Item> items;
  std::vector<std::shared_ptr<const Source>> sources;  ///< Of every shard.
  int hidden = 0;
  int not_media = 0;
  int unreadable = 0;      ///< Of the files that have results.
  bool has_files = false;  ///< In any shard, and not only requests.
  int cut_videos = 0;      ///< Their pieces have no frames.
  std::vector<std::string> notices;
};

/// This shard's items. A file that the results know, and that has not changed since, is not opened,
/// unless it has to be cut into pieces. `results` may be null.
Inputs list_items(const Selection& selection, const Results* results);

/// Those without a result that still holds. With `kRedo`, one that fell short under lower `limits` does not.
std::vector<const Item*> items_left(std::span<const Item> items, const Results& results, const JobIdentity& job,
                                    OtherJobs others, const Limits& limits);

std::uint64_t hash_of_file(const std::filesystem::path& path);

}  // namespace foveal::jobs
