#include "nn/parameter_counts.h"

#include <unordered_set>

#include "backend/reference/reference_backend.h"
#include "parallel/solo.h"

namespace foveal {
namespace {

/// Has every tensor that it is asked for, filled with zeros, and counts their values.
class BlankCheckpoint final : public Checkpoint {
 public:
  BlankCheckpoint(const DecoderConfig& decoder, ParameterCounts::FormatOf format_of)
      : embedding_table_(decoder.embedding_module + ".weight"),
        tied_head_(decoder.tied ? decoder.head_module + ".weight" : ""),
        format_of_(std::move(format_of)) {}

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
  LazyTensor read(const std::string& tensor, const Slice& slice) const override {
    LazyTensor blank{slice.rows, slice.columns, [rows = slice.rows, columns = slice.columns] {
                       HostTensor zeros = HostTensor::from_floats(std::vector<float>(columns), 1);
                       zeros.rows = rows;
                       zeros.stride_bytes = 0;
                       return zeros;
                     }};
    if (const auto format = format_of_ ? format_of_(tensor == tied_head_ ? embedding_table_ : tensor) : std::nullopt) {
      blank.grouping = {*format, slice.columns};
    }
    return blank;
  }

  mutable std::int64_t values = 0;
  mutable std::int64_t embeddings = 0;

 private:
  std::string embedding_table_;
  std::string tied_head_;
  ParameterCounts::FormatOf format_of_;
  mutable std::unordered_set<std::string> counted_;
};

}  // namespace

ParameterCounts::ParameterCounts(const ModelConfig& config, const FormatOf& format_of)
    : ParameterCounts([&](const Weights& weights) { const Model model(config, weights, solo()); }, config.decoder,
                      format_of) {}

ParameterCounts::ParameterCounts(const std::function<void(const Weights&)>& build, const DecoderConfig& decoder,
                                 const FormatOf& format_of) {
  const BlankCheckpoint checkpoint(decoder, format_of);
  ReferenceBackend backend(1);
  const Packer count = [&](const std::string& /*name*/, const MatrixSource& source) {
    matrices[source.role] += std::int64_t{source.rows()} * source.inputs();
    for (const LazyTensor& part : source.parts) {
      if (part.grouping) quantized[{source.role, part.grouping->format}] += std::int64_t{part.rows} * part.columns;
    }
    return std::make_unique<Matrix>(source);
  };
  build(Weights(checkpoint, backend, count, {}));

  embeddings = checkpoint.embeddings;
  others = checkpoint.values - embeddings - in_matrices();
  total = checkpoint.values - (decoder.tied && decoder.gives_logits ? embeddings : 0);
}

std::int64_t ParameterCounts::in_matrices() const {
  std::int64_t sum = 0;
  for (const auto& [role, count] : matrices) sum += count;
  return sum;
}

}  // namespace foveal
