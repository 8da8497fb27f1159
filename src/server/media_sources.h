#pragma once

#include <functional>

#include "foveal/request.h"
#include "server/options.h"

namespace foveal::server {

/// The folders and hosts from which a request may name files.
class MediaSources {
 public:
  /// Is told of the bytes of a file as they come into memory.
  using OnBytes = std::function<void(std::int64_t)>;

  explicit MediaSources(const Options& options);

  /// Takes what it reads from `bytes_left`. `on_waiting` is called now and then, and what it throws ends the call.
  Media open(const std::string& address, const std::string& source, std::int64_t& bytes_left,
             const std::function<void()>& on_waiting, const OnBytes& on_bytes_taken) const;

 private:
  Media open_file(const std::string& url, const std::string& source, std::int64_t most_bytes,
                  const OnBytes& on_bytes_taken) const;
  std::string download(std::string url, const std::string& source, std::int64_t most_bytes,
                       const std::function<void()>& on_waiting, const OnBytes& on_bytes_taken) const;

  std::vector<std::filesystem::path> folders_;
  std::vector<std::string> hosts_;
};

}  // namespace foveal::server
