#include "checkpoint/gguf/mmproj.h"

#include <algorithm>
#include <set>

#include "base/ascii.h"
#include "base/error.h"
#include "checkpoint/gguf/file_names.h"
#include "checkpoint/gguf/translation.h"

namespace foveal::gguf {
namespace {

namespace fs = std::filesystem;

/// `kind` is "vision" or "audio".
std::string projector_of(const ModelFile& mmproj, std::string_view kind) {
  const Settings& metadata = mmproj.metadata();
  if (!metadata.get(fmt::format("clip.has_{}_encoder", kind), false)) return "";
  return metadata.get(fmt::format("clip.{}.projector_type", kind),
                      metadata.get<std::string>("clip.projector_type", "unknown"));
}

std::string model_in_file_name(const ModelFile& file) { return model_in_name(file.path().native()); }

std::string model_in_metadata(const ModelFile& file) { return file.metadata().get<std::string>("general.name", ""); }

std::set<fs::path> mmproj_paths_in(const fs::path& folder) {
  std::set<fs::path> paths;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.empty() ? "." : folder, unreadable)) {
    const std::string name = entry.path().filename().string();
    // macOS leaves a hidden companion beside each file that it copies.
    const bool is_named_so = is_mmproj_name(name) && has_gguf_extension(name) && !name.starts_with('.');
    if (is_named_so && entry.is_regular_file(unreadable)) paths.insert(folder / part_names(name).front());
  }
  return paths;
}

/// Repositories put the parts of a large model in a folder that is named for their quantisation.
std::set<fs::path> mmproj_paths_near(const fs::path& model) {
  const std::set<fs::path> beside = mmproj_paths_in(model.parent_path());
  const fs::path folder = absolute(model).lexically_normal().parent_path();
  const std::string name = folder.filename().string();
  const bool is_subfolder = !name.empty() && lowercase(name).ends_with(lowercase(quantization_in_name(name))) &&
                            !quantization_in_name(name).empty();
  return beside.empty() && is_subfolder ? mmproj_paths_in(folder.parent_path()) : beside;
}

}  // namespace

std::shared_ptr<const ModelFile> open_mmproj(const fs::path& path, const ModelFile& model,
                                             const Translator& translator) {
  auto mmproj = std::make_shared<const ModelFile>(path);
  if (mmproj->architecture() != "clip") {
    refuse("{} is no mmproj file; give the file of the model's encoders as `mmproj`", path.string());
  }
  const auto refuse_other = [&](const std::string& cause) {
    refuse("{} is not the mmproj of {}, as {}; use the one that was published with the model", path.string(),
           model.path().filename().string(), cause);
  };
  if (!translator.has_encoders()) {
    refuse("{} reads only text, so it has no use for `mmproj`; leave that out", model.name());
  }
  if (projector_of(*mmproj, "vision") != translator.vision_projector ||
      projector_of(*mmproj, "audio") != translator.audio_projector) {
    refuse_other("its encoders are those of another family");
  }
  const int given = mmproj->metadata().get<int>(translator.vision_projector.empty() ? "clip.audio.projection_dim"
                                                                                    : "clip.vision.projection_dim");
  if (const int needed = model.metadata().get<int>(model.key("embedding_length")); given != needed) {
    refuse_other(fmt::format("it is for a decoder of width {} and not {}", given, needed));
  }
  translator.translate(model, mmproj.get());
  return mmproj;
}

FoundMmproj find_mmproj(const ModelFile& model, const Translator& translator) {
  FoundMmproj found;
  std::vector<std::shared_ptr<const ModelFile>> fitting;
  for (const fs::path& path : mmproj_paths_near(model.path())) {
    try {
      if (path != model.path()) fitting.push_back(open_mmproj(path, model, translator));
    } catch (const InputError& error) {
      found.misfit = error.what();
    }
  }
  if (fitting.empty()) return found;

  for (const auto name_of : {model_in_file_name, model_in_metadata}) {
    const auto is_other = [&](const auto& mmproj) { return name_of(*mmproj) != name_of(model); };
    if (!std::ranges::all_of(fitting, is_other)) std::erase_if(fitting, is_other);
  }
  for (const auto& other : fitting) {
    if (model_in_file_name(*other) == model_in_file_name(*fitting[0]) &&
        model_in_metadata(*other) == model_in_metadata(*fitting[0])) {
      continue;
    }
    refuse("{} and {} could both be the mmproj of {}; choose one with `mmproj`", fitting[0]->name(), other->name(),
           model.path().filename().string());
  }
  return {std::ranges::max(fitting, {}, [](const auto& mmproj) { return mmproj->files().front()->size(); })};
}

}  // namespace foveal::gguf
