#include "platform/bundle.h"

#include "platform/shared_library.h"

namespace foveal {

std::filesystem::path bundled(std::string_view name) {
  static const std::filesystem::path kFolder = folder_of_own_code() / "foveal-bundle";
  std::error_code missing;
  return exists(kFolder / name, missing) ? kFolder / name : std::filesystem::path();
}

// A company adds its own authority to the system's file. These are those of Debian, Red Hat and SUSE.
std::filesystem::path bundled_authorities() {
  std::filesystem::path own = bundled("cacert.pem");
  if (own.empty()) return own;
  for (const char* file :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (std::error_code missing; std::filesystem::exists(file, missing)) return file;
  }
  return own;
}

}  // namespace foveal
