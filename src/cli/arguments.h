#pragma once

#include <optional>
#include <string>
#include <vector>

#include "foveal/options.h"
#include "foveal/request.h"

namespace foveal {

/// What the command line says. Each command reads its own share.
struct Arguments {
  std::string model;
  std::vector<std::string> files;
  std::string weights;  ///< As typed, so it may be in Cloud Storage.
  EngineOptions engine;
  std::vector<std::string> words;  ///< All of them, for the commands that take MaxText's.

  Request request;  ///< Without its messages.
  std::optional<std::string> prompt;
  std::optional<std::string> system;
  std::optional<std::string> messages_file;

  bool json = false;
  bool quiet = false;
  bool verbose = false;
  bool yes = false;

  int rounds = 3;
  std::optional<int> prompt_tokens;
  bool no_image = false;
  bool profile = false;
};

constexpr const char* name_of(Device device) { return device == Device::kCpu ? "cpu" : "reference"; }

}  // namespace foveal
