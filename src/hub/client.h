#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "hub/formats.h"
#include "hub/http.h"
#include "hub/names.h"

namespace foveal {

struct Commit {
  std::string hash;
  Listing listing;
};

struct RemoteFile {
  std::string commit;
  std::string name;
  std::string hash;  ///< SHA-256 for a large file, else git's SHA-1. It is also the name of the file's blob.
  std::int64_t bytes = 0;
};

/// The hub's API, for one model. Hashes that it returns have been checked to be only hex digits.
class HubClient {
 public:
  HubClient(ModelId id, std::function<void(const std::string&)> on_notice);

  /// From now on a rate limit is an error, for files that are not worth minutes.
  void never_wait() { may_wait_ = false; }

  Commit find_commit(const std::string& revision, bool with_sizes = false);
  RemoteFile find_file(const std::string& commit, const std::string& name);
  std::vector<RemoteFile> find_files(const std::string& commit, const std::vector<std::string>& names);

  /// Makes one attempt. `on_bytes` is told where each piece belongs, since a server may ignore `first_byte`.
  void read(const RemoteFile& file, std::int64_t first_byte,
            const std::function<void(std::int64_t offset, std::string_view)>& on_bytes);

 private:
  HttpResponse send(const HttpRequest& request, const std::string& file);
  HttpResponse send_with_or_without_token(const HttpRequest& request);
  std::string path_of(const std::string& commit, const std::string& name) const;

  ModelId id_;
  Http http_;
  std::function<void(const std::string&)> on_notice_;
  bool may_wait_ = true;
  bool is_token_refused_ = false;
};

}  // namespace foveal
