#pragma once

#include <span>

#include "base/json.h"

namespace foveal::maxtext {

/// A command line, in MaxText's form `[config.yml] key=value...`, in its older form with `--flag value`, or in both.
struct CommandWords {
  explicit CommandWords(std::span<const std::string> words, std::vector<std::string>& notices);

  std::string config_file;
  Json keys = Json::object();  ///< Flags too, under today's names.
  bool has_older_flags = false;
};

/// A config file's keys over those of its `base_config`. One of MaxText's own that is absent has none.
Json read_config_file(const std::string& path);

}  // namespace foveal::maxtext
