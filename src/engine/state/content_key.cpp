#include "engine/state/content_key.h"

#include <openssl/evp.h>

#include <memory>

#include "base/error.h"

namespace foveal {

ContentKey key_of(std::initializer_list<std::span<const std::byte>> pieces) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (!context || EVP_DigestInit(context.get(), EVP_sha256()) != 1) {
    fail("OpenSSL offers no SHA-256 to key the caches with; check its configuration");
  }
  for (const auto piece : pieces) EVP_DigestUpdate(context.get(), piece.data(), piece.size());
  ContentKey key{};
  EVP_DigestFinal(context.get(), key.data(), nullptr);
  return key;
}

ContentKey key_of(const EncoderInput& input) {
  const auto* patches = std::get_if<Patches>(&input);
  const std::array shape = {patches ? patches->grid_rows : 0, patches ? patches->grid_columns : 0};
  return key_of({bytes_of(shape), std::as_bytes(values_of(input))});
}

}  // namespace foveal
