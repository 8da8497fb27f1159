#pragma once

#include <cstdio>
#include <memory>
#include <mutex>
#include <optional>

#include "base/json.h"
#include "jobs/item.h"

// A job can be spread over a cluster by a program such as foveal.ray. That starts the job's command once as its
// coordinator, which lists the items and keeps the results, and on each machine as a worker, which has the model. It
// passes lines between them, and need not know what they say.

namespace foveal::jobs {

/// A socket to that program. It carries groups of lines, each of which ends with an empty one.
class Link {
 public:
  enum class Role { kCoordinator, kWorker };

  /// Null unless the process was started in that role. Call it once.
  static std::unique_ptr<Link> open(Role role);
  explicit Link(int descriptor);

  /// Safe from several threads.
  void send(const std::string& line);
  void end_group() { send("\n"); }
  /// With its newline. Nothing at the end of a group, or if the other side has gone.
  std::optional<std::string> receive();

 private:
  std::mutex sending_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> in_;
};

std::string line_of(const Item& item);
/// Reads a group of those. Items of one file share their source.
std::vector<Item> receive_items(Link& link);

}  // namespace foveal::jobs
