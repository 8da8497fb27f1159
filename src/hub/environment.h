#pragma once

#include <string>

namespace foveal {

/// What huggingface_hub's environment variables say about the network.
struct HubSettings {
  std::string endpoint;  ///< Without a closing slash.
  std::string token;
  std::string ca_file;
  std::string ca_folder;
  int stall_seconds = 30;
  std::string endpoint_variable = "HF_ENDPOINT";  ///< For errors.

  /// With only the certificates and the patience, which hold for any host.
  static HubSettings for_any_host();

  /// Fails if the variables forbid the network. `wanted` says what it was needed for.
  static HubSettings from_environment(const std::string& wanted);
};

bool may_make_symlinks();

}  // namespace foveal
