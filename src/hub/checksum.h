#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace foveal {

/// Checks a file's bytes, as they arrive, against what its server says of them.
class Checksum {
 public:
  virtual ~Checksum() = default;

  virtual void add(std::string_view bytes) = 0;
  /// Gives the file's size.
  std::int64_t add_file(const std::filesystem::path& path);

  /// Call it once, after the last bytes.
  virtual bool matches() = 0;
};

/// The hub gives a SHA-256, or the SHA-1 of a git blob.
class HubChecksum final : public Checksum {
 public:
  HubChecksum(std::string expected_hash, std::int64_t expected_bytes);

  void add(std::string_view bytes) override;
  bool matches() override;

 private:
  std::string expected_hash_;
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

/// Cloud Storage gives a CRC-32C. Any bytes match an object that has none.
class BucketChecksum final : public Checksum {
 public:
  explicit BucketChecksum(std::optional<std::uint32_t> expected) : expected_(expected) {}

  void add(std::string_view bytes) override;
  bool matches() override { return crc_ == expected_.value_or(crc_); }

 private:
  std::optional<std::uint32_t> expected_;
  std::uint32_t crc_ = 0;
};

}  // namespace foveal
