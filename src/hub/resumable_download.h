#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "foveal/hub.h"
#include "hub/checksum.h"

namespace foveal {

/// One file on a server, whichever API serves it.
struct DownloadSource {
  /// Is told where each piece belongs, since a server may ignore `first_byte`.
  using OnBytes = std::function<void(std::int64_t offset, std::string_view piece)>;

  std::string name;
  std::int64_t bytes = 0;
  /// Makes one attempt at the bytes from `first_byte` on.
  std::function<void(std::int64_t first_byte, const OnBytes&)> read;
  std::function<std::unique_ptr<Checksum>()> make_checksum;

  // Errors name the server, and what a user should check when it sends wrong bytes.
  std::string_view server;
  std::string_view suspects;
};

/// The name under which a file grows until it is whole.
std::filesystem::path partial_path(const std::filesystem::path& target);

/// How much of a file of this size no earlier run has left.
std::int64_t bytes_to_download(const std::filesystem::path& target, std::int64_t bytes);

/// Resumes what an earlier run left, retries while failures may pass, and gives the file the name `target` only once
/// its checksum matches. So the process may be killed at any moment. The caller must keep other programs away by a
/// lock.
void download_resumably(const DownloadSource& source, const std::filesystem::path& target, const FetchOptions& options,
                        const std::function<void(std::int64_t bytes)>& on_progress);

}  // namespace foveal
