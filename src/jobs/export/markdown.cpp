#include <algorithm>
#include <charconv>
#include <set>

#include "api/field.h"
#include "base/ascii.h"
#include "base/error.h"
#include "families/registry.h"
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

/// 0 for a whole document.
int page_of(const FinishedItems::Entry& item) {
  int page = 0;
  const std::string_view number = std::string_view(item.id).substr(item.id.rfind('=') + 1);
  if (item.id != item.document) std::from_chars(number.begin(), number.end(), page);
  return page;
}

std::string gap(int first, int last) {
  if (first > last) return "";
  return markdown_comment(first == last ? fmt::format("no result for page {}", first)
                                        : fmt::format("no result for pages {} to {}", first, last));
}

std::string body_of(const FinishedItems::Entry& item, PictureCropper* pictures) {
  if (!item.json.is_null()) return fmt::format("```json\n{}\n```", item.json.dump(2));
  const api::Field line{item.line, "a result"};
  const PageMarkup* markup = line["markup"] ? find_markup(line["markup"].text()) : nullptr;
  // A result about a whole document does not say which page a picture is on.
  if (markup == nullptr || pictures == nullptr || (item.pages > 1 && page_of(item) == 0)) {
    return line["markdown"] ? line["markdown"].text() : item.text;
  }
  return markup->parse(item.text, [&](const Region& region) { return pictures->save(item, page_of(item), region); })
      .markdown;
}

}  // namespace

std::string markdown_comment(std::string text) {
  std::ranges::replace(text, '>', ')');
  return fmt::format("<!-- {} -->\n\n", text);
}

std::string markdown_of(const FinishedItems::Entry& item, PictureCropper* pictures) {
  std::string section;
  if (const int page = page_of(item); page > 0) section += markdown_comment(fmt::format("page {}", page));
  if (!item.error.empty()) return section + markdown_comment("failed: " + item.error);
  // A comment would be hidden from someone who reads the page as it is rendered.
  if (const api::Field flag = api::Field{item.line, "a result"}["flag"]) {
    section += fmt::format("> **Check this page against the original:** {}.\n\n", flag.text());
  }
  section += fmt::format("{}\n\n", trim(body_of(item, pictures)));
  return item.finish_reason == "stop" ? section : section + markdown_comment("ended by " + item.finish_reason);
}

int write_markdown(FinishedItems& items, const std::filesystem::path& folder, const MarkdownOptions& options) {
  const std::size_t skipped = shared_folder(items).size();
  std::set<std::string> names;
  std::string document;
  std::unique_ptr<Replacement> file;
  std::unique_ptr<PictureCropper> pictures;
  int last_page = 0;
  int pages = 0;
  const auto finish = [&] {
    if (!file) return;
    if (last_page > 0) file->append(gap(last_page + 1, pages));
    file->finish();
    if (!pictures->obstacle().empty())
      options.on_notice(fmt::format("the pictures of {} are left out: {}", document, pictures->obstacle()));
    last_page = 0;
  };
  items.for_each([&](const FinishedItems::Entry& item) {
    if (!file || item.document != document) {
      finish();
      document = item.document;
      std::filesystem::path inside = document.substr(skipped);
      const std::string wanted = file_name_of(options.keeps_extension ? inside : inside.replace_extension());
      std::string name = wanted;
      for (int copy = 2; !names.insert(lowercase(name)).second; ++copy) name = fmt::format("{}-{}", wanted, copy);
      const std::filesystem::path path = folder / (name + ".md");
      std::error_code error;
      create_directories(path.parent_path(), error);
      if (error) fail("cannot make the folder {}: {}", path.parent_path().string(), error.message());
      file = std::make_unique<Replacement>(path);
      pictures = std::make_unique<PictureCropper>(path, options.password);
    }
    file->append(gap(last_page + 1, page_of(item) - 1) + markdown_of(item, pictures.get()));
    last_page = page_of(item);
    pages = item.pages;
  });
  finish();
  return static_cast<int>(names.size());
}

}  // namespace foveal::jobs
