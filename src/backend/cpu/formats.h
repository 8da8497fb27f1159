#pragma once

#include <string_view>

#include "backend/cpu/kernels.h"
#include "backend/matrix.h"
#include "foveal/options.h"

namespace foveal::cpu {

struct Format {
  std::string_view name;
  MatmulKernels Kernels::* kernels;
};

inline constexpr Format kInt16{"int16", &Kernels::int16};
inline constexpr Format kFast16{"tower", &Kernels::fast16};
inline constexpr Format kInt8{"int8", &Kernels::int8};
inline constexpr Format kInt5{"int5", &Kernels::int5};
inline constexpr Format kInt4{"int4", &Kernels::int4};
inline constexpr Format kFormats[] = {kInt16, kFast16, kInt8, kInt5, kInt4};

/// What a profile calls all the formats that keep another tool's codes.
inline constexpr std::string_view kGroupedName = "grouped";

/// Null for a format that no kernel takes.
const GroupedKernels* find_grouped(const Kernels& kernels, const GroupFormat& format);

/// Whether a matrix that is quantised already keeps its codes and steps. A router needs finer inputs than bytes.
constexpr bool keeps_groups(Precision precision, WeightRole role) {
  return precision == Precision::kAuto && !needs_16_bits(role) && role != WeightRole::kTower;
}

constexpr Format format_of(Precision precision, WeightRole role) {
  if (precision == Precision::kFull || needs_16_bits(role)) return kInt16;
  if (role == WeightRole::kTower) return precision == Precision::kInt4 ? kInt8 : kFast16;
  if (precision != Precision::kInt4 || role == WeightRole::kTowerBlock) return kInt8;
  return role == WeightRole::kDecoder ? kInt4 : kInt5;
}

}  // namespace foveal::cpu
