#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace foveal {

/// A model on the hub. Both fields are safe to put in a path.
struct ModelId {
  std::string repo;
  std::string revision = "main";

  /// Reads `owner/name` or `owner/name@revision`.
  static std::optional<ModelId> parse(std::string_view text);

  /// As a user would type it.
  std::string text() const { return revision == "main" ? repo : repo + "@" + revision; }
};

/// Whether `path` names something inside the folder that it is joined to.
bool is_safe_relative_path(std::string_view path);

/// Forty lowercase hex digits: a commit, or the id of a file kept in git.
bool is_git_hash(std::string_view text);
bool is_sha256(std::string_view text);

}  // namespace foveal
