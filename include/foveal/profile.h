#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace foveal {

/// All calls of one operation at one shape. Calls on a single row, as in decoding, are kept apart.
struct OperationProfile {
  std::string name;
  std::string shape;
  std::string format;  ///< Of its products, if it has any.
  std::int64_t calls = 0;
  std::int64_t rows = 0;
  double seconds = 0;
  double operations = 0;  ///< A multiply-add counts as two.
  double bytes = 0;       ///< The least that it must read: its weights, or its keys and values, or its rows.
};

/// What the engine's threads can do at best.
struct MachineLimits {
  double read_bytes_per_s = 0;
  std::map<std::string, double> operations_per_s;  ///< For each format, with the instructions that serve it.
};

struct Profile {
  MachineLimits limits;
  std::vector<OperationProfile> operations;  ///< Longest first.
};

}  // namespace foveal
