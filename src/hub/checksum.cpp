#include "hub/checksum.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "base/crc32c.h"
#include "base/error.h"
#include "hub/names.h"
#include "platform/file.h"

namespace foveal {

std::int64_t Checksum::add_file(const std::filesystem::path& path) {
  constexpr std::int64_t kWindow = 16 << 20;
  const File file(path);
  for (std::int64_t offset = 0; offset < file.size(); offset += kWindow) {
    const std::size_t bytes = std::min(kWindow, file.size() - offset);
    add({reinterpret_cast<const char*>(file.map(offset, bytes).get()), bytes});
  }
  return file.size();
}

HubChecksum::HubChecksum(std::string expected_hash, std::int64_t expected_bytes)
    : expected_hash_(std::move(expected_hash)), context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  const bool is_git = is_git_hash(expected_hash_);
  if (!context_ || EVP_DigestInit(context_.get(), is_git ? EVP_sha1() : EVP_sha256()) != 1) {
    fail("OpenSSL offers no {} to verify downloads with; check its configuration", is_git ? "SHA-1" : "SHA-256");
  }
  if (is_git) {
    const std::string header = fmt::format("blob {}", expected_bytes);
    EVP_DigestUpdate(context_.get(), header.c_str(), header.size() + 1);  // Git hashes the closing NUL too.
  }
}

void HubChecksum::add(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }

bool HubChecksum::matches() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
  unsigned length = 0;
  EVP_DigestFinal(context_.get(), hash.data(), &length);
  std::string hex;
  for (unsigned i = 0; i < length; ++i) hex += fmt::format("{:02x}", hash[i]);
  return hex == expected_hash_;
}

void BucketChecksum::add(std::string_view bytes) { crc_ = crc32c(bytes, crc_); }

}  // namespace foveal
