#include "jobs/folders.h"

#include <algorithm>
#include <set>

namespace foveal::jobs {
namespace {

namespace fs = std::filesystem;

/// Takes a number without its leading zeros, or else nothing.
std::string_view take_number(std::string_view& text) {
  std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  while (digits.size() > 1 && digits[0] == '0') digits.remove_prefix(1);
  return digits;
}

void walk(const fs::path& folder, std::set<fs::path>& seen, FolderListing& listing) {
  std::error_code error;
  if (!seen.insert(canonical(folder, error)).second) return;
  std::vector<std::pair<std::string, bool>> entries;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    std::error_code broken_link;
    entries.emplace_back(entry->path().filename(), entry->is_directory(broken_link));
  }
  if (error) return listing.paths.push_back(folder);
  std::ranges::sort(entries, is_naturally_before, [](const auto& entry) -> std::string_view { return entry.first; });
  for (const auto& [name, is_folder] : entries) {
    if (name.starts_with('.')) {
      ++listing.hidden;
    } else {
      is_folder ? walk(folder / name, seen, listing) : listing.paths.push_back(folder / name);
    }
  }
}

}  // namespace

bool is_naturally_before(std::string_view a, std::string_view b) {
  std::string_view left = a;
  std::string_view right = b;
  while (!left.empty() && !right.empty()) {
    const int first = std::tolower(static_cast<unsigned char>(left[0]));
    const int second = std::tolower(static_cast<unsigned char>(right[0]));
    if (std::isdigit(first) != 0 && std::isdigit(second) != 0) {
      const std::string_view x = take_number(left);
      const std::string_view y = take_number(right);
      if (x != y) return std::pair(x.size(), x) < std::pair(y.size(), y);
      continue;
    }
    if (first != second) return first < second;
    left.remove_prefix(1);
    right.remove_prefix(1);
  }
  return left.empty() && right.empty() ? a < b : left.empty();
}

FolderListing list_folder(const fs::path& folder) {
  FolderListing listing;
  std::set<fs::path> seen;
  walk(folder, seen, listing);
  return listing;
}

}  // namespace foveal::jobs
