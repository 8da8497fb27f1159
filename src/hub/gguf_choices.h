#pragma once

#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// A repository of GGUF files holds one model in several quantisations, of which a user chooses one.

namespace foveal {

struct GgufChoice {
  bool is_among(const std::set<std::string>& files) const;

  /// What follows the colon in its id: the quantisation, or the file's name where that does not tell it from another.
  std::string tag;
  std::vector<std::string> parts;  ///< In order. Some may be missing.
};

/// The models among the files, sorted by tag.
std::vector<GgufChoice> gguf_choices(const std::set<std::string>& files);

/// Those that a tag may mean, in any letter case. It may also be a file's name, or the end of one.
std::vector<GgufChoice> choices_meant_by(std::string_view tag, std::span<const GgufChoice> choices);

/// The files that hold the model's encoders, each in another type, the best first. They lie beside it or one folder up.
std::vector<std::string> mmprojs_for(const GgufChoice& choice, const std::set<std::string>& files);

/// The files in the folder and in its subfolders, by their paths from it.
std::set<std::string> files_under(const std::filesystem::path& folder, int subfolder_levels);

}  // namespace foveal
