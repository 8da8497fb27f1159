#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/dispatch.h"
#include "backend/reference/reference_backend.h"

namespace foveal {

/// Rows with a gap of NaNs after each, which a kernel must neither read nor write.
class Rows {
 public:
  Rows(int rows, int columns)
      : rows_(rows), columns_(columns), values_(static_cast<std::size_t>(rows) * (columns + kGap), NAN) {}

  static Rows random(int rows, int columns, unsigned seed, float deviation = 1, float mean = 0) {
    std::mt19937 random(seed);
    std::normal_distribution<float> normal(mean, deviation);
    Rows result(rows, columns);
    for (int row = 0; row < rows; ++row) std::generate_n(&result.at(row, 0), columns, [&] { return normal(random); });
    return result;
  }

  Tensor tensor() { return {values_.data(), rows_, columns_, columns_ + kGap}; }
  float& at(int row, int column) { return tensor().row(row)[column]; }

  std::vector<float> values() {
    std::vector<float> dense;
    for (int row = 0; row < rows_; ++row) {
      const float* start = tensor().row(row);
      dense.insert(dense.end(), start, start + columns_);
      EXPECT_TRUE(std::all_of(start + columns_, start + columns_ + kGap, [](float x) { return std::isnan(x); }));
    }
    return dense;
  }

  HostTensor host() { return HostTensor::from_floats(values(), rows_); }

 private:
  static constexpr int kGap = 3;
  int rows_;
  int columns_;
  std::vector<float> values_;
};

/// The length of the difference, as a share of the expected length.
inline double relative_error(const std::vector<float>& found, const std::vector<float>& expected) {
  EXPECT_EQ(found.size(), expected.size());
  double error = 0;
  double length = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(found.at(i) - expected[i], 2);
    length += std::pow(expected[i], 2);
  }
  return std::sqrt(error / length);
}

class EachInstructionSet : public testing::TestWithParam<cpu::InstructionSet> {
 protected:
  cpu::CpuBackend backend(Precision precision = Precision::kFull, int threads = 2) {
    return {GetParam(), precision, threads};
  }

  ReferenceBackend reference{1};
};

inline std::string name_of_set(const testing::TestParamInfo<cpu::InstructionSet>& test) {
  return std::string(test.param.name);
}

#define FOVEAL_ON_EACH_INSTRUCTION_SET(Suite) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(cpu::supported_instruction_sets()), name_of_set)

}  // namespace foveal
