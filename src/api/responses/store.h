#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "base/json.h"

namespace foveal::api::responses {

struct StoredResponse {
  std::string response;  ///< As JSON text.
  /// All the items of the conversation before its output, as the text of a JSON list. So it outlives those it follows.
  std::string input;
};

/// Keeps the responses that were used most recently, in memory. Safe from several threads.
class Store {
 public:
  explicit Store(std::int64_t most_bytes) : most_bytes_(most_bytes) {}

  /// False if it is larger than the whole store.
  bool keep(const std::string& id, StoredResponse response);
  /// Both throw `NotFound`, naming `field`.
  std::shared_ptr<const StoredResponse> find(const std::string& id, const std::string& field = {});
  void erase(const std::string& id);

 private:
  using Entries = std::list<std::pair<std::string, std::shared_ptr<const StoredResponse>>>;

  Entries::iterator entry_of(const std::string& id, const std::string& field);
  void drop(Entries::iterator entry);

  const std::int64_t most_bytes_;
  std::mutex mutex_;
  std::int64_t bytes_ = 0;
  Entries entries_;  ///< The latest is last.
  std::map<std::string, Entries::iterator> by_id_;
};

}  // namespace foveal::api::responses
