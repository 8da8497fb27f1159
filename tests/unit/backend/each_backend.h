#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/dispatch.h"
#include "backend/devices.h"
#include "backend/mirrored.h"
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

/// The CPU backend on one instruction set, or else CUDA's.
struct Subject {
  std::optional<cpu::InstructionSet> set;

  std::string name() const { return std::string(set ? set->name : "cuda"); }

  std::unique_ptr<Backend> make(Precision precision, int threads) const {
    if (set) return std::make_unique<cpu::CpuBackend>(*set, precision, threads);
    return make_backend(Device::kCuda, precision, threads);
  }
};

/// All that this machine's CPU has, and CUDA if FOVEAL_TEST_CUDA is set.
inline std::vector<Subject> subjects() {
  std::vector<Subject> all;
  for (const cpu::InstructionSet& set : cpu::supported_instruction_sets()) all.push_back({set});
  if (std::getenv("FOVEAL_TEST_CUDA") != nullptr) all.emplace_back();
  return all;
}

/// The conformance suite is the tests of this class.
class EachBackend : public testing::TestWithParam<Subject> {
 protected:
  /// It takes tensors in the host's memory.
  static std::unique_ptr<Backend> backend(Precision precision = Precision::kFull, int threads = 2) {
    return is_cuda() ? mirrored(GetParam().make(precision, threads)) : GetParam().make(precision, threads);
  }

  /// It rounds the operands of products to bfloat16, which errs by 0.17% in each, and promises no equal bits.
  static bool is_cuda() { return !GetParam().set; }

  ReferenceBackend reference{1};
};

inline std::string name_of_subject(const testing::TestParamInfo<Subject>& test) { return test.param.name(); }

#define FOVEAL_ON_EACH_BACKEND(Suite) INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(subjects()), name_of_subject)

}  // namespace foveal
