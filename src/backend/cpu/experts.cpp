#include <algorithm>
#include <utility>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/packed_matrix.h"

namespace foveal::cpu {

void ExpertRows::sort(const Routing& routing, int experts) {
  const int per_token = routing.experts.columns;
  const int choices = routing.experts.rows * per_token;
  const auto expert_of = [&](int choice) {
    return static_cast<int>(routing.experts.row(choice / per_token)[choice % per_token]);
  };
  next_row_.assign(experts, 0);
  for (int choice = 0; choice < choices; ++choice) ++next_row_[expert_of(choice)];

  runs.clear();
  runs.reserve(experts);
  for (int expert = 0, first = 0; expert < experts; ++expert) {
    const int count = std::exchange(next_row_[expert], first);
    if (count > 0) runs.push_back({expert, first, count});
    first += count;
  }

  tokens.resize(choices);
  rows.resize(choices);
  for (int choice = 0; choice < choices; ++choice) {
    rows[choice] = next_row_[expert_of(choice)]++;
    tokens[rows[choice]] = choice / per_token;
  }
}

void CpuBackend::mix_experts(Tensor x, const Routing& routing, const Matrix& gate_and_up, const Matrix& down,
                             Tensor out) {
  if (x.rows == 0) return;
  ExpertRows& sorted = expert_rows_;
  sorted.sort(routing, down.experts);
  const int rows = static_cast<int>(sorted.rows.size());
  auto* memory =
      reinterpret_cast<float*>(expert_scratch_.at_least(sizeof(float) * rows * (down.inputs + down.outputs)));
  const Tensor results = Tensor::dense(memory, rows, down.outputs);
  const Tensor hidden = Tensor::dense(memory + results.size(), rows, down.inputs);

  multiply({"experts", x.rows, x, sorted.runs, sorted.tokens}, gate_and_up, Epilogue::kSiluGate, hidden);
  multiply({"experts", x.rows, hidden, sorted.runs}, down, Epilogue::kNone, results);

  const int per_token = routing.experts.columns;
  pool().for_each(x.rows, per_token * out.columns, [&](int token) {
    float* sum = out.row(token);
    std::fill_n(sum, out.columns, 0.0F);
    for (int choice = 0; choice < per_token; ++choice) {
      const float weight = routing.weights.row(token)[choice];
      std::transform(sum, sum + out.columns, results.row(sorted.rows[token * per_token + choice]), sum,
                     [=](float so_far, float result) { return so_far + weight * result; });
    }
  });
}

}  // namespace foveal::cpu
