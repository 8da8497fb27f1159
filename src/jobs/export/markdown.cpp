#include <algorithm>
#include <charconv>
#include <utility>

#include "api/field.h"
#include "base/ascii.h"
#include "base/error.h"
#include "families/registry.h"
#include "jobs/export/export.h"
#include "jobs/names.h"
#include "jobs/output_file.h"

namespace foveal::jobs {
namespace {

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

bool is_piece(const FinishedItems::Entry& item) { return item.id.starts_with(item.document + "#t="); }

/// 0 for a whole document, and for a piece of a recording.
int page_of(const FinishedItems::Entry& item) {
  int page = 0;
  const std::string_view number = std::string_view(item.id).substr(item.id.rfind('=') + 1);
  if (item.id != item.document && !is_piece(item)) std::from_chars(number.begin(), number.end(), page);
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
    return item.markdown.empty() ? item.text : item.markdown;
  }
  return markup->parse(item.text, [&](const Region& region) { return pictures->save(item, page_of(item), region); })
      .markdown;
}

/// One document's, to which its pages are added in order.
class MarkdownFile {
 public:
  /// Where only missing files are written, one that a power cut had emptied would stay empty.
  MarkdownFile(const std::filesystem::path& path, const MarkdownOptions& options)
      : file_(with_its_folder(path), options.only_missing ? OutputFile::Durable::kYes : OutputFile::Durable::kNo),
        pictures_(path, options.password) {}

  void add(const FinishedItems::Entry& item) {
    file_.append(gap(last_page_ + 1, page_of(item) - 1) + markdown_of(item, &pictures_));
    document_ = item.document;
    last_page_ = page_of(item);
    pages_ = item.pages;
  }

  void finish(const MarkdownOptions& options) {
    if (last_page_ > 0) file_.append(gap(last_page_ + 1, pages_));
    file_.finish();
    if (pictures_.obstacle().empty()) return;
    options.on_notice(fmt::format("the pictures of {} are left out: {}", document_, pictures_.obstacle()));
  }

 private:
  Replacement file_;
  PictureCropper pictures_;
  std::string document_;
  int last_page_ = 0;
  int pages_ = 0;
};

}  // namespace

std::string markdown_comment(std::string text) {
  std::ranges::replace(text, '>', ')');
  return fmt::format("<!-- {} -->\n\n", text);
}

std::string markdown_of(const FinishedItems::Entry& item, PictureCropper* pictures) {
  std::string section;
  if (const int page = page_of(item); page > 0) section += markdown_comment(fmt::format("page {}", page));
  if (is_piece(item)) section += markdown_comment(item.id.substr(item.document.size() + 1));
  if (!item.error.empty()) return section + markdown_comment("failed: " + item.error);
  // A comment would be hidden from someone who reads the page as it is rendered.
  if (const api::Field flag = api::Field{item.line, "a result"}["flag"]) {
    section +=
        fmt::format("> **Check this {} against the original:** {}.\n\n", is_piece(item) ? "part" : "page", flag.text());
  }
  section += fmt::format("{}\n\n", trim(body_of(item, pictures)));
  return item.finish_reason == "stop" ? section : section + markdown_comment("ended by " + item.finish_reason);
}

std::filesystem::path with_its_folder(std::filesystem::path path) {
  std::error_code error;
  create_directories(path.parent_path(), error);
  if (error) fail("cannot make the folder {}: {}", path.parent_path().string(), error.message());
  return path;
}

std::filesystem::path markdown_path(const std::filesystem::path& folder, const std::string& name) {
  return folder / (file_name_of(name) + ".md");
}

int write_markdown(FinishedItems& items, const std::filesystem::path& folder, const MarkdownOptions& options) {
  const std::size_t skipped = shared_folder(items).size();
  DocumentNames names;
  std::optional<std::string> document;
  std::unique_ptr<MarkdownFile> file;
  int written = 0;
  const auto finish = [&] {
    if (!file) return;
    std::exchange(file, nullptr)->finish(options);
    ++written;
  };
  items.for_each([&](const FinishedItems::Entry& item) {
    if (std::exchange(document, item.document) != item.document) {
      finish();
      const api::Field given = api::Field{item.line, "a result"}["foveal"]["name"];
      const bool is_named = options.only_missing && given;
      const auto path =
          markdown_path(folder, is_named ? given.text() : names.name(item.document, item.document.substr(skipped)));
      if (!options.only_missing || !exists(path)) file = std::make_unique<MarkdownFile>(path, options);
    }
    if (file) file->add(item);
  });
  finish();
  return written;
}

}  // namespace foveal::jobs
