#include "prompt/documents.h"

#include "base/error.h"
#include "media/decode.h"
#include "media/pages.h"
#include "media/pdf/pdf.h"

namespace foveal {
namespace {

constexpr std::size_t kMostPagesInAPrompt = 4096;

}  // namespace

std::optional<Request> with_pages_apart(const Request& request, std::vector<std::string>& notices) {
  const std::shared_ptr<PdfReader> reader = make_pdf_reader(request.password);
  std::optional<Request> apart;
  std::size_t total = 0;
  for (std::size_t turn = 0; turn < request.messages.size(); ++turn) {
    const std::vector<Part>& parts = request.messages[turn].content;
    for (auto part = parts.begin(); part != parts.end(); ++part) {
      if (!std::holds_alternative<Media>(*part)) continue;
      Media file = std::get<Media>(*part);
      if (!file.pdf_reader) file.pdf_reader = reader;
      if (!file.frames.empty() || file.samples) continue;
      const std::vector<PageRange>& ranges = file.pages.empty() ? request.pages : std::get<Media>(*part).pages;
      const int pages = file.page == 0 ? count_pages(file) : 0;
      if (pages == 0 && !is_pdf(file)) continue;
      const std::vector<Media> chosen = pages == 0 ? std::vector{file} : pages_of(file, ranges, pages);
      total += chosen.size();
      if (total > kMostPagesInAPrompt) {
        refuse("{} brings the prompt past the limit of {} pages; choose some with `pages`", file.name,
               kMostPagesInAPrompt);
      }
      if (pages > 0 && !ranges.empty())
        notices.push_back(fmt::format("of the {} pages of {}, `pages` takes {}", pages, file.name, chosen.size()));
      if (!apart) apart = request;
      std::vector<Part>& content = apart->messages[turn].content;
      content.insert(content.erase(content.end() - (parts.end() - part)), chosen.begin(), chosen.end());
    }
  }
  return apart;
}

std::string text_of_pages(const Request& apart, int tokens) {
  constexpr std::size_t kBytesPerToken = 4;
  const std::size_t most = kBytesPerToken * tokens;
  std::string text;
  for (const Message& message : apart.messages) {
    for (const Part& part : message.content) {
      const auto* file = std::get_if<Media>(&part);
      if (file == nullptr || !file->frames.empty() || file->samples || !is_pdf(*file) || text.size() >= most) continue;
      try {
        TextLayer layer = read_text_layer(*file);
        if (layer.characters.size() > most - text.size()) layer.characters.resize(most - text.size());
        text.append(" ").append(running_text(layer));
      } catch (const Error&) {
        return text;  // It only gives guesses, so a page that could be drawn must still be answered.
      }
    }
  }
  return text;
}

}  // namespace foveal
