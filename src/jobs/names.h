#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

namespace foveal::jobs {

/// Gives each document a name of its own within one folder, even where letter case does not count.
class DocumentNames {
 public:
  DocumentNames() = default;
  /// Documents keep the names that they were given, by their ids.
  explicit DocumentNames(std::unordered_map<std::string, std::string> given);

  const std::string& name(const std::string& id, const std::string& wanted);

 private:
  /// Renames any of its folders that would be another document's file.
  std::string clear_of_files(const std::string& name) const;
  /// False if another document has it, or has a folder where its file would be.
  bool take(const std::string& name);

  std::unordered_map<std::string, std::string> given_;
  // These are in lowercase.
  std::unordered_set<std::string> files_;
  std::unordered_set<std::string> folders_;
};

/// Any text as a relative path that does not lead out of its folder.
std::string file_name_of(std::string text);

}  // namespace foveal::jobs
