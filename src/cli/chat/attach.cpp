#include "cli/chat/attach.h"

#include "media/decode.h"
#include "media/pages.h"
#include "media/pdf/pdf.h"

namespace foveal {
namespace {

std::vector<PageRange> attached_pages(const PathsAndOptions& typed, const ChatSettings& settings) {
  std::vector<PageRange> ranges;
  for (const auto& [name, value] : typed.options) {
    if (name != kPagesOption && settings.has(name)) {
      refuse("{} holds for all the files of a chat; give it with /set {}", name, setting_name(name));
    }
    if (name != kPagesOption) refuse("/attach does not take {}; its only option is {}", name, kPagesOption);
    if (!ranges.empty()) refuse("{} holds for the whole line; give each document an /attach of its own", name);
    ranges = parse_pages(value, name);
  }
  return ranges;
}

int count_attached_pages(Media file, const std::string& password) {
  file.pdf_reader = make_pdf_reader(password);
  return count_pages(file);
}

}  // namespace

Attached open_attached(const PathsAndOptions& typed, const ChatSettings& settings, const std::string& password) {
  const std::vector<PageRange> ranges = attached_pages(typed, settings);
  if (typed.paths.empty()) refuse("/attach needs a file, as in /attach photo.jpg");
  Attached attached;
  bool has_document = false;
  for (const std::string& path : typed.paths) {
    Media file = Media::from_file(path);
    const int pages = ranges.empty() ? 0 : count_attached_pages(file, password);
    std::string description = path;
    if (pages > 0) {
      has_document = true;
      file.pages = ranges;
      const std::size_t chosen = choose_pages(ranges, pages, path).size();
      if (pages > 1) description = fmt::format("{} of the {} pages of {}", chosen, pages, path);
    }
    attached.parts.emplace_back(std::move(file));
    attached.descriptions.push_back(std::move(description));
  }
  if (!ranges.empty() && !has_document)
    refuse("{} is for a PDF or a TIFF of several pages; leave it out", kPagesOption);
  return attached;
}

}  // namespace foveal
