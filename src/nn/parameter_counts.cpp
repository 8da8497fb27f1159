#include "nn/parameter_counts.h"

#include <unordered_set>

#include "backend/reference/reference_backend.h"
#include "parallel/solo.h"

namespace foveal {
namespace {

/// Has every tensor that it is asked for, filled with zeros, and counts their values.
class BlankCheckpoint final : public Checkpoint {
 public:
  explicit BlankCheckpoint(std::string embedding_table) : embedding_table_(std::move(embedding_table)) {}

  std::string name() const override { return "a blank checkpoint"; }
  std::string fingerprint() const override { return name(); }
  std::vector<std::string> tensors() const override { return {}; }
  std::optional<Shape> shape(const std::string& /*tensor*/) const override { return {}; }

  void expect(const std::string& tensor, const Shape& expected) const override {
    // A tensor may be read in several slices.
    if (!counted_.insert(tensor).second) return;
    const Slice whole = Slice::whole(expected);
    const std::int64_t count = std::int64_t{whole.rows} * whole.columns;
    values += count;
    if (tensor == embedding_table_) embeddings = count;
  }

  // All rows are the same one, so that a table of any size takes no memory.
  LazyTensor read(const std::string& /*tensor*/, const Slice& slice) const override {
    return {slice.rows, slice.columns, [rows = slice.rows, columns = slice.columns] {
              HostTensor zeros = HostTensor::from_floats(std::vector<float>(columns), 1);
              zeros.rows = rows;
              zeros.stride_bytes = 0;
              return zeros;
            }};
  }

  mutable std::int64_t values = 0;
  mutable std::int64_t embeddings = 0;

 private:
  std::string embedding_table_;
  mutable std::unordered_set<std::string> counted_;
};

}  // namespace

ParameterCounts::ParameterCounts(const ModelConfig& config) {
  const BlankCheckpoint checkpoint(config.decoder.embedding_module + ".weight");
  ReferenceBackend backend(1);
  const Packer count = [&](const std::string& /*name*/, const MatrixSource& source) {
    matrices[source.role] += std::int64_t{source.rows()} * source.inputs();
    return std::make_unique<Matrix>(source);
  };
  const Model model(config, Weights(checkpoint, backend, count, {}), solo());

  embeddings = checkpoint.embeddings;
  others = checkpoint.values - embeddings - in_matrices();
  total = checkpoint.values - (config.decoder.tied && config.decoder.gives_logits ? embeddings : 0);
}

std::int64_t ParameterCounts::in_matrices() const {
  std::int64_t sum = 0;
  for (const auto& [role, count] : matrices) sum += count;
  return sum;
}

}  // namespace foveal
