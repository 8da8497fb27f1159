#include "foveal/ocr.h"

#include "base/error.h"
#include "media/decode.h"
#include "media/pages.h"
#include "media/pdf/pdf.h"
#include "ocr/page_reader.h"
#include "platform/side_by_side.h"

namespace foveal {

std::vector<OcrPage> ocr(Engine& engine, const Media& document, const OcrOptions& options,
                         const std::function<void(double)>& on_progress) {
  constexpr int kMostAtOnce = 256;
  if (options.parallel < 1 || options.parallel > kMostAtOnce) {
    refuse("`parallel` is {}, but must be from 1 to {}", options.parallel, kMostAtOnce);
  }
  const Request& request = options.request;
  std::atomic<bool> stopping = false;
  const PageReader reader(engine, request, stopping);

  Media whole = document;
  whole.pdf_reader = make_pdf_reader(request.password);
  const int count = whole.page == 0 ? count_pages(whole) : 0;
  const std::vector<Media> files = count == 0 ? std::vector{whole} : pages_of(whole, request.pages, count);
  std::vector<OcrPage> pages(files.size());
  std::atomic<int> done = 0;
  const auto read = [&](std::size_t index) {
    try {
      pages[index] = reader.read(files[index], request.sampling.seed.value_or(0) + files[index].page);
      ++done;
    } catch (const Stopped&) {
      return;  // Another page has failed, and its error is the one to report.
    }
  };
  side_by_side(files.size(), options.parallel, stopping, read, [&] {
    if (on_progress) on_progress(done / static_cast<double>(files.size()));
  });
  return pages;
}

}  // namespace foveal
