#include "api/responses/store.h"

#include <fmt/format.h>

#include "api/field.h"

namespace foveal::api::responses {
namespace {

std::int64_t bytes_of(const StoredResponse& stored) {
  constexpr std::int64_t kBookkeeping = 512;
  return kBookkeeping + std::ssize(stored.response) + std::ssize(stored.input);
}

}  // namespace

bool Store::keep(const std::string& id, StoredResponse response) {
  const std::int64_t bytes = bytes_of(response);
  if (bytes > most_bytes_) return false;
  response.input.shrink_to_fit();
  response.response.shrink_to_fit();
  const std::scoped_lock lock(mutex_);
  while (bytes_ + bytes > most_bytes_) drop(entries_.begin());
  by_id_[id] = entries_.emplace(entries_.end(), id, std::make_shared<const StoredResponse>(std::move(response)));
  bytes_ += bytes;
  return true;
}

std::shared_ptr<const StoredResponse> Store::find(const std::string& id, const std::string& field) {
  const std::scoped_lock lock(mutex_);
  entries_.splice(entries_.end(), entries_, entry_of(id, field));
  return entries_.back().second;
}

void Store::erase(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  drop(entry_of(id, {}));
}

Store::Entries::iterator Store::entry_of(const std::string& id, const std::string& field) {
  if (const auto found = by_id_.find(id); found != by_id_.end()) return found->second;
  throw NotFound(
      fmt::format("there is no stored response '{:.100}'; the server keeps only the latest, and none once it "
                  "has stopped, so send the whole conversation as input",
                  id),
      field);
}

void Store::drop(Entries::iterator entry) {
  bytes_ -= bytes_of(*entry->second);
  by_id_.erase(entry->first);
  entries_.erase(entry);
}

}  // namespace foveal::api::responses
