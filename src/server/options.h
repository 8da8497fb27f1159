#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace foveal::server {

struct Options {
  std::string host = "127.0.0.1";
  int port = 8000;
  std::vector<std::string> model_names;  ///< More for the first model.
  int memory_mib = 0;                    ///< For the models and the requests. 0 is all that is available.
  std::optional<int> unload_after_s;

  std::string api_key;
  std::vector<std::string> hosts;  ///< Allowed, beside those of loopback.
  std::vector<std::string> origins;
  std::vector<std::filesystem::path> media_folders;
  std::vector<std::string> media_hosts;

  int max_body_mib = 64;
  int max_connections = 512;
  int max_queue = 256;  ///< Answers that are running or waiting.
  int idle_seconds = 60;
  int request_memory_mib = 0;  ///< For all requests together. 0 is what the engine leaves.

  std::int64_t max_body_bytes() const { return std::int64_t{max_body_mib} << 20; }
  /// Stored responses get this beside the memory of the requests.
  static std::int64_t store_bytes(std::int64_t of_requests) {
    return std::min<std::int64_t>(256 << 20, of_requests / 4);
  }
  /// By default, the largest body always has room to arrive.
  std::int64_t memory_bytes(std::int64_t left_by_engine) const {
    return request_memory_mib > 0 ? std::int64_t{request_memory_mib} << 20
                                  : std::max(left_by_engine, 4 * max_body_bytes());
  }
};

}  // namespace foveal::server
