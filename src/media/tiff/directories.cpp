#include "media/tiff/directories.h"

#include <tiff.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "media/refusals.h"

namespace foveal {
namespace {

using Offsets = std::vector<std::uint64_t>;

Offsets list_directories(const Media& file, const TiffDirectories& chain) {
  constexpr std::size_t kMostDirectories = 65'535;
  Offsets directories;
  std::set<std::uint64_t> seen;  // Some writers link the last page back to an earlier one.
  for (std::uint64_t next = chain.follow(chain.first_link()); next != 0 && seen.insert(next).second;) {
    const std::optional<std::uint64_t> link = chain.link_of(next);
    if (!link) refuse_damaged_image(file, "TIFF", "it ends early");
    if (directories.size() == kMostDirectories) {
      refuse("{} is past the limit of {} images in a TIFF; split it", file.name, kMostDirectories);
    }
    directories.push_back(next);
    next = chain.follow(*link);
  }
  if (directories.empty()) refuse_damaged_image(file, "TIFF", "it has no pages");
  return directories;
}

Offsets list_pages(const Media& file) {
  const TiffDirectories chain(*file.bytes);
  const auto value = [&](std::uint64_t directory, int tag) { return chain.find(directory, tag).value_or(0); };
  const auto is_mask = [&](std::uint64_t directory) {
    return (value(directory, TIFFTAG_SUBFILETYPE) & FILETYPE_MASK) != 0;
  };
  const auto is_reduced = [&](std::uint64_t directory) {
    return (value(directory, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0 ||
           value(directory, TIFFTAG_OSUBFILETYPE) == OFILETYPE_REDUCEDIMAGE;
  };
  Offsets pages = list_directories(file, chain);
  std::uint64_t widest = 0;
  for (const std::uint64_t page : pages) {
    if (!is_mask(page) && !is_reduced(page)) widest = std::max(widest, value(page, TIFFTAG_IMAGEWIDTH));
  }
  // A flag must not cost a page, so it is believed only where there is a larger image to be a copy of.
  std::erase_if(pages, [&](std::uint64_t page) {
    return is_mask(page) ? widest > 0 : is_reduced(page) && value(page, TIFFTAG_IMAGEWIDTH) < widest;
  });
  return pages;
}

/// The pages of a document share its bytes, so their list is kept for as long as those live.
std::shared_ptr<const Offsets> remembered_pages(const Media& file) {
  struct Entry {
    std::weak_ptr<const std::string> bytes;
    std::shared_ptr<const Offsets> pages;
  };
  static std::mutex mutex;
  static std::map<const std::string*, Entry> known;
  std::unique_lock lock(mutex);
  if (const auto found = known.find(file.bytes.get()); found != known.end() && !found->second.bytes.expired()) {
    return found->second.pages;
  }
  lock.unlock();
  auto pages = std::make_shared<const Offsets>(list_pages(file));
  lock.lock();
  std::erase_if(known, [](const auto& entry) { return entry.second.bytes.expired(); });
  known[file.bytes.get()] = {file.bytes, pages};
  return pages;
}

}  // namespace

std::optional<std::uint64_t> TiffDirectories::link_of(std::uint64_t directory) const {
  const std::uint64_t size = fields_.bytes.size();
  const std::uint64_t entries = fields_.at(directory, count_bytes());
  if (directory > size || entries > size) return std::nullopt;
  const std::uint64_t link = directory + count_bytes() + entries * entry_bytes();
  return link + link_bytes() <= size ? std::optional(link) : std::nullopt;
}

std::optional<std::uint64_t> TiffDirectories::find(std::uint64_t directory, int tag) const {
  constexpr std::uint64_t kMostEntries = 512;  // Real directories have a few dozen.
  const std::uint64_t entries = std::min(fields_.at(directory, count_bytes()), kMostEntries);
  for (std::uint64_t index = 0; index < entries; ++index) {
    const std::uint64_t entry = directory + count_bytes() + index * entry_bytes();
    if (static_cast<int>(fields_.at(entry, 2)) != tag) continue;
    const std::uint64_t type = fields_.at(entry + 2, 2);
    return fields_.at(entry + 4 + link_bytes(), type == TIFF_SHORT ? 2 : type == TIFF_LONG8 ? 8 : 4);
  }
  return std::nullopt;
}

int count_tiff_pages(const Media& file) { return static_cast<int>(remembered_pages(file)->size()); }

std::uint64_t directory_of_page(const Media& file) {
  const std::shared_ptr<const Offsets> pages = remembered_pages(file);
  if (file.page > std::ssize(*pages)) {
    refuse("{} ends at page {}, so it has no page {}; choose an earlier one", file.name, pages->size(), file.page);
  }
  return (*pages)[std::max(file.page, 1) - 1];
}

}  // namespace foveal
