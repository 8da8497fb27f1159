#pragma once

#include <optional>
#include <vector>

#include "hub/http.h"

namespace foveal {

struct BucketObject {
  std::string name;
  std::int64_t bytes = 0;
  std::string generation;
  std::optional<std::uint32_t> crc32c;
};

/// Cloud Storage's JSON API, for one bucket.
class BucketClient {
 public:
  BucketClient(std::string bucket, std::function<void(const std::string&)> on_notice);

  /// Makes one attempt, as `read` does.
  std::vector<BucketObject> list(const std::string& prefix);

  /// `on_bytes` is told where each piece belongs, since a server may ignore `first_byte`.
  void read(const BucketObject& object, std::int64_t first_byte,
            const std::function<void(std::int64_t offset, std::string_view)>& on_bytes);

 private:
  void send(const HttpRequest& request, const std::string& name);

  std::string bucket_;
  std::function<void(const std::string&)> on_notice_;
  bool is_emulated_;
  bool has_looked_for_token_ = false;
  Http http_;
};

}  // namespace foveal
