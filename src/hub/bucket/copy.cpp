// A local copy of a checkpoint in Cloud Storage. A file gets its name only once it is whole and checked.

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "base/error.h"
#include "base/json.h"
#include "checkpoint/orbax/locate.h"
#include "foveal/hub.h"
#include "foveal/packed.h"
#include "hub/bucket/client.h"
#include "hub/disk.h"
#include "hub/lock.h"
#include "hub/resumable_download.h"
#include "hub/retry.h"
#include "platform/file.h"
#include "platform/json_file.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kScheme = "gs://";
constexpr const char* kRecord = ".copy.json";

DownloadSource source_of(const BucketObject& object, BucketClient& client) {
  return {.name = object.name,
          .bytes = object.bytes,
          .read = std::bind_front(&BucketClient::read, &client, object),
          .make_checksum = [crc = object.crc32c] { return std::make_unique<BucketChecksum>(crc); },
          .server = "Cloud Storage",
          .suspects = "the proxy"};
}

class BucketCopy {
 public:
  BucketCopy(const std::string& address, const FetchOptions& options)
      : address_(address), folder_(bucket_copy_folder(address)), options_(options) {
    const std::size_t slash = std::min(address.find('/', kScheme.size()), address.size());
    bucket_ = address.substr(kScheme.size(), slash - kScheme.size());
    prefix_ = address.substr(std::min(slash + 1, address.size()));
    if (!prefix_.empty() && !prefix_.ends_with('/')) prefix_ += '/';
  }

  fs::path run() {
    BucketClient client(bucket_, options_.on_notice);
    std::vector<BucketObject> objects;
    try {
      objects = client.list(prefix_);
    } catch (const TransientError& error) {
      if (const std::optional<fs::path> whole = whole_copy()) {
        options_.on_notice(fmt::format("{}; using the copy in {}", cause_of(error), whole->string()));
        return *whole;
      }
      persist([&] { objects = client.list(prefix_); }, [] { return 0; }, options_);
    }
    narrow_to_checkpoint(objects);
    const CacheLock lock(folder_ / ".lock", [&] {
      options_.on_notice(fmt::format("waiting for another program that is downloading {}", address_));
    });
    forget_changed(objects);
    download_missing(client, objects);
    return folder_;
  }

 private:
  std::string relative(const BucketObject& object) const { return object.name.substr(prefix_.size()); }

  /// Goes on as if the address had named its folder, so that every way to name it shares one copy. An optimiser's
  /// state is left out where it has files of its own.
  void narrow_to_checkpoint(std::vector<BucketObject>& objects) {
    std::erase_if(objects, [&](const BucketObject& object) {
      return !object.name.starts_with(prefix_) || object.name.ends_with('/');
    });
    std::vector<fs::path> candidates;
    std::set<fs::path> committed;
    for (const BucketObject& object : objects) {
      const fs::path path = relative(object);
      if (!stays_inside(path))
        refuse("{} has an object named {}, which cannot be a file; remove it", address_, object.name);
      if (path.filename() == orbax::kTreeFile) candidates.push_back(path.parent_path());
      if (path.filename() == "commit_success.txt") committed.insert(path.parent_path());
    }
    // A bucket cannot rename a folder, so Orbax marks those that it has finished.
    std::vector<fs::path> finished = candidates;
    std::erase_if(finished, [&](const fs::path& one) {
      return !committed.contains(one) && !committed.contains(one.parent_path());
    });
    const std::optional<fs::path> chosen = orbax::choose_folder(finished.empty() ? candidates : finished);
    if (!chosen) refuse("{} holds no Orbax checkpoint; name one such as gs://BUCKET/OUT/0/items", address_);
    const std::string inside = chosen->empty() ? "" : chosen->string() + "/";
    if (!inside.empty())
      options_.on_notice(fmt::format("the weights are those in gs://{}/{}{}", bucket_, prefix_, chosen->string()));
    std::erase_if(objects, [&](const BucketObject& object) {
      return !relative(object).starts_with(inside) || relative(object).starts_with(inside + "opt_state.");
    });
    prefix_ += inside;
    if (!inside.empty()) folder_ /= *chosen;
  }

  static Json read_record(const fs::path& folder) {
    try {
      const Json record = read_json(folder / kRecord);
      if (record.at("version") == 1 && record.at("objects").is_object()) return record;
    } catch (const std::exception&) {
      return {};
    }
    return {};
  }

  static bool is_whole(const fs::path& folder) {
    const Json record = read_record(folder);
    if (record.is_null()) return false;
    for (const auto& [name, version] : record["objects"].items()) {
      if (!exists(folder / name)) return false;
    }
    return true;
  }

  std::optional<fs::path> whole_copy() const {
    if (is_whole(folder_)) return folder_;
    std::vector<fs::path> copies;
    for (std::error_code missing; const fs::path& path : fs::recursive_directory_iterator(folder_, missing)) {
      if (path.filename() == kRecord && is_whole(path.parent_path()))
        copies.push_back(path.parent_path().lexically_relative(folder_));
    }
    const std::optional<fs::path> chosen = orbax::choose_folder(copies);
    return chosen ? std::optional(folder_ / *chosen) : std::nullopt;
  }

  /// After this, any file that has its name is the listed object.
  void forget_changed(const std::vector<BucketObject>& objects) const {
    std::map<std::string, Json> wanted;
    for (const BucketObject& object : objects) {
      wanted[relative(object)] = fmt::format("{} {} {}", object.generation, object.bytes, object.crc32c.value_or(0));
    }
    const Json record = read_record(folder_);
    auto known =
        record.is_null() ? std::map<std::string, Json>() : record["objects"].get<std::map<std::string, Json>>();
    for (const auto& [name, version] : wanted) known.emplace(name, nullptr);
    for (const auto& [name, version] : known) {
      if ((wanted.contains(name) && wanted.at(name) == version) || !stays_inside(name)) continue;
      fs::remove(folder_ / name);
      fs::remove(partial_path(folder_ / name));
    }
    Json listed = Json::object();
    for (const auto& [name, version] : wanted) listed.get_ref<Json::object_t&>().emplace_back(name, version);
    // Packed weights go by the times of the folder's files, so it is left alone if nothing has changed.
    if (const Json now = {{"version", 1}, {"objects", listed}}; now != record)
      write_whole(folder_ / kRecord, now.dump());
  }

  void download_missing(BucketClient& client, std::vector<BucketObject> objects) const {
    const auto target = [&](const BucketObject& object) { return folder_ / relative(object); };
    std::erase_if(objects, [&](const BucketObject& object) { return size_on_disk(target(object)) == object.bytes; });
    std::int64_t total = 0;
    std::int64_t left = 0;
    for (const BucketObject& object : objects) {
      total += object.bytes;
      left += bytes_to_download(target(object), object.bytes);
    }
    check_space(folder_, left, "FOVEAL_CACHE");
    std::int64_t done = 0;
    for (const BucketObject& object : objects) {
      download_resumably(source_of(object, client), target(object), options_,
                         [&](std::int64_t bytes) { options_.on_progress(done + bytes, total); });
      done += object.bytes;
    }
  }

  std::string address_;
  fs::path folder_;
  const FetchOptions& options_;
  std::string bucket_;
  std::string prefix_;
};

}  // namespace

fs::path bucket_copy_folder(const std::string& address) {
  const fs::path path = address.starts_with(kScheme) ? address.substr(kScheme.size()) : "";
  if (path.empty() || !stays_inside(path)) refuse("{} is no address in Cloud Storage; write gs://BUCKET/PATH", address);
  if (packed_cache_folder().empty())
    fail("there is no place for a copy of {}, as HOME is not set; set FOVEAL_CACHE", address);
  return packed_cache_folder() / "gs" / (path.has_filename() ? path : path.parent_path());
}

fs::path fetch_weights(const std::string& weights, const FetchOptions& options) {
  if (!weights.starts_with(kScheme)) return weights;
  try {
    return BucketCopy(weights, options).run();
  } catch (const fs::filesystem_error& failure) {
    fail_to_write(failure.path1(), failure.code());
  }
}

}  // namespace foveal
