#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/json.h"
#include "base/model_files.h"
#include "checkpoint/gguf/translation.h"

namespace foveal::gguf {

/// The files that would lie beside the weights in a folder, written from a GGUF's metadata.
class SmallFiles final : public ModelFiles {
 public:
  SmallFiles(std::shared_ptr<const ModelFile> model, const Translation& translation);

  std::string name() const override { return model_->name(); }
  std::string name_of(std::string_view /*file*/) const override { return name(); }
  bool has(std::string_view file) const override { return writers_.contains(file); }
  std::string read(std::string_view file) const override;

 private:
  std::shared_ptr<const ModelFile> model_;
  std::map<std::string_view, std::function<std::string()>> writers_;
};

/// The sampling settings of the metadata that foveal does not have.
std::vector<std::string> lacking_sampling_keys(const ModelFile& model);

}  // namespace foveal::gguf
