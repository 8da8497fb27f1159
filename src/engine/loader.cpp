#include "engine/loader.h"

#include "checkpoint/safetensors.h"
#include "models/census.h"
#include "parallel/solo.h"

namespace foveal {

std::unique_ptr<Model> load_model(const std::filesystem::path& folder, const ModelConfig& config, Backend& backend,
                                  const std::function<void(double)>& on_progress) {
  const Safetensors checkpoint(folder);
  const Census census(config);
  const auto total = static_cast<double>(census.layer_weights + census.head_weights + census.tower_weights);
  double done = 0;
  const Packer packer = [&](const std::string& /*name*/, const MatrixSource& source) {
    std::unique_ptr<Matrix> matrix = backend.pack(source);
    done += static_cast<double>(source.rows()) * source.inputs();
    if (on_progress) on_progress(done / total);
    return matrix;
  };
  return std::make_unique<Model>(config, Weights(checkpoint, backend, packer), solo());
}

}  // namespace foveal
