#include <algorithm>
#include <charconv>
#include <set>

#include "base/ascii.h"
#include "base/error.h"
#include "jobs/export/export.h"
#include "jobs/output_file.h"
#include "text/utf8.h"

namespace foveal::jobs {
namespace {

constexpr std::size_t kLongestName = 200;

/// The start, up to a slash, that all documents' ids share.
std::string shared_folder(FinishedItems& items) {
  std::optional<std::string> shared;
  items.for_each([&](const FinishedItems::Entry& item) {
    std::string start = shared.value_or(item.document);
    start.erase(std::ranges::mismatch(start, item.document).in1, start.end());
    shared = start.substr(0, start.rfind('/') + 1);
  });
  return shared.value_or("");
}

/// An id may be any text, and must not lead out of the folder.
std::string file_name_of(std::string id) {
  std::ranges::replace_if(id, [](unsigned char byte) { return byte < ' '; }, '_');
  std::filesystem::path inside;
  for (const std::filesystem::path& part : std::filesystem::path(id).relative_path()) {
    std::string name = part.string();
    std::size_t length = std::min(name.size(), kLongestName);
    while (is_continuation_byte(name[length])) --length;
    inside /= name == ".." || name == "." || name.empty() ? "_" : name.substr(0, length);
  }
  return inside.empty() ? "_" : inside.string();
}

/// Nothing in it can end it.
std::string comment(std::string text) {
  std::ranges::replace(text, '>', ')');
  return fmt::format("<!-- {} -->\n\n", text);
}

/// 0 for a whole document.
int page_of(const FinishedItems::Entry& item) {
  int page = 0;
  const std::string_view number = std::string_view(item.id).substr(item.id.rfind('=') + 1);
  if (item.id != item.document) std::from_chars(number.begin(), number.end(), page);
  return page;
}

std::string gap(int first, int last) {
  if (first > last) return "";
  return comment(first == last ? fmt::format("no result for page {}", first)
                               : fmt::format("no result for pages {} to {}", first, last));
}

std::string section_of(const FinishedItems::Entry& item) {
  std::string section;
  if (const int page = page_of(item); page > 0) section += comment(fmt::format("page {}", page));
  if (!item.error.empty()) return section + comment("failed: " + item.error);
  section += item.json.is_null() ? fmt::format("{}\n\n", trim(item.text))
                                 : fmt::format("```json\n{}\n```\n\n", item.json.dump(2));
  return item.finish_reason == "stop" ? section : section + comment("ended by " + item.finish_reason);
}

}  // namespace

int write_markdown(FinishedItems& items, const std::filesystem::path& folder) {
  const std::size_t skipped = shared_folder(items).size();
  std::set<std::string> names;
  std::string document;
  std::unique_ptr<Replacement> file;
  int last_page = 0;
  int pages = 0;
  const auto finish = [&] {
    if (!file) return;
    if (last_page > 0) file->append(gap(last_page + 1, pages));
    file->finish();
    last_page = 0;
  };
  items.for_each([&](const FinishedItems::Entry& item) {
    if (!file || item.document != document) {
      finish();
      document = item.document;
      const std::string wanted = file_name_of(document.substr(skipped));
      std::string name = wanted;
      for (int copy = 2; !names.insert(lowercase(name)).second; ++copy) name = fmt::format("{}-{}", wanted, copy);
      const std::filesystem::path path = folder / (name + ".md");
      std::error_code error;
      create_directories(path.parent_path(), error);
      if (error) fail("cannot make the folder {}: {}", path.parent_path().string(), error.message());
      file = std::make_unique<Replacement>(path);
    }
    file->append(gap(last_page + 1, page_of(item) - 1) + section_of(item));
    last_page = page_of(item);
    pages = item.pages;
  });
  finish();
  return static_cast<int>(names.size());
}

}  // namespace foveal::jobs
