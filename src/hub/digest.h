#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace foveal {

/// Checks a file's bytes against the hub's hash of it: SHA-256, or the SHA-1 of a git blob.
class Digest {
 public:
  Digest(std::string expected_hash, std::int64_t expected_bytes);

  void add(std::string_view bytes);
  void add_file(const std::filesystem::path& path);
  std::int64_t bytes() const { return bytes_; }

  /// Call it once, after the last bytes.
  bool matches();

 private:
  std::string expected_hash_;
  std::int64_t bytes_ = 0;
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace foveal
