#pragma once

#include "cli/load.h"
#include "server/service.h"

namespace foveal {

/// The models of `serve`. One that is named alone is loaded at once, and has all the memory. Several, or all that are
/// cached, are only checked, and share it.
class ServedModels {
 public:
  ServedModels(const Arguments& arguments, Console& console, const server::Log& log);

  server::Models get() { return {*catalog_, *pool_, request_bytes_}; }

 private:
  void load_one(const Arguments& arguments, Console& console, const server::Log& log);
  void check_several(const Arguments& arguments, Console& console, const server::Log& log);
  /// Sets the requests' part of the memory aside, and gives the rest.
  std::int64_t divide_memory(const server::Options& options);

  std::int64_t request_bytes_ = 0;
  std::unique_ptr<server::Catalog> catalog_;
  std::unique_ptr<server::ModelPool> pool_;
};

}  // namespace foveal
