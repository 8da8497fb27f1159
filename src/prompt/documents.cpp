#include "prompt/documents.h"

#include "base/error.h"
#include "media/decode.h"
#include "media/pages.h"

namespace foveal {
namespace {

constexpr std::size_t kMostPagesInAPrompt = 4096;

}  // namespace

std::optional<Request> with_pages_apart(const Request& request, std::vector<std::string>& notices) {
  std::optional<Request> apart;
  std::size_t total = 0;
  for (std::size_t turn = 0; turn < request.messages.size(); ++turn) {
    const std::vector<Part>& parts = request.messages[turn].content;
    for (auto part = parts.begin(); part != parts.end(); ++part) {
      const auto* file = std::get_if<Media>(&*part);
      const int pages = file != nullptr && file->page == 0 ? count_pages(*file) : 0;
      if (pages == 0) continue;
      std::vector<Part> chosen;
      for (const int page : choose_pages(request.pages, pages, file->name)) chosen.emplace_back(page_of(*file, page));
      total += chosen.size();
      if (total > kMostPagesInAPrompt) {
        refuse("{} brings the prompt past the limit of {} pages; choose some with `pages`", file->name,
               kMostPagesInAPrompt);
      }
      if (!request.pages.empty())
        notices.push_back(fmt::format("of the {} pages of {}, `pages` takes {}", pages, file->name, chosen.size()));
      if (!apart) apart = request;
      std::vector<Part>& content = apart->messages[turn].content;
      content.insert(content.erase(content.end() - (parts.end() - part)), chosen.begin(), chosen.end());
    }
  }
  return apart;
}

}  // namespace foveal
