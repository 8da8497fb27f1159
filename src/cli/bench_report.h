#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/prediction.h"
#include "foveal/info.h"
#include "foveal/options.h"
#include "foveal/profile.h"

namespace foveal {

struct Measurement {
  const char* key;  ///< In the JSON.
  const char* label;
  const char* unit;
  std::vector<double> rounds;
  double median = 0;
};

struct BenchReport {
  std::string model;
  MachineInfo machine;
  EngineOptions engine;  ///< With the precision resolved.
  std::string quantization;
  int prompt_tokens = 0;  ///< With the image's.
  int image_tokens = 0;
  int generated_tokens = 0;
  double load_ms = 0;
  std::vector<Measurement> measurements;
  std::int64_t peak_memory = 0;
  std::vector<std::string> notices;
  std::optional<Profile> profile;
  std::optional<Prediction> prediction;
};

}  // namespace foveal
