#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace foveal::jobs {

/// As people count: scan2 comes before scan10, and letter case decides only a tie.
bool is_naturally_before(std::string_view a, std::string_view b);

struct FolderListing {
  std::vector<std::string> paths;  ///< Of its files, and of the folders that could not be read.
  int hidden = 0;
};

/// Goes through the folders within, following links, and through none twice.
FolderListing list_folder(const std::filesystem::path& folder);

}  // namespace foveal::jobs
