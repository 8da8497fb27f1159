#include "media/pdf/pdf.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "media/pdf/reader.h"
#include "media/resize.h"

namespace foveal {
namespace {

constexpr double kLongestPageSide = 10'000;

std::shared_ptr<PdfReader> reader_of(const Media& file) {
  return file.pdf_reader ? file.pdf_reader : make_pdf_reader("");
}

double dots_per_point(const pdf::PageFacts& page, PageDrawing drawing) {
  // Some scanners give a page a wrong, tiny size. So a scan keeps its dots, up to as many as a Letter page would get.
  const double longer_side = std::max(page.width, page.height);
  const double as_letter = drawing.dots_per_inch * 11 * 72 / longer_side;
  const double dots_per_inch = std::max(drawing.dots_per_inch, std::min(page.scan_dots_per_inch, as_letter));
  return std::min(dots_per_inch / 72, kLongestPageSide / longer_side);
}

Size nearest_size(const pdf::PageFacts& page, double scale) {
  const auto dots = [&](double points) { return std::max(1, static_cast<int>(std::lround(points * scale))); };
  return {dots(page.width), dots(page.height)};
}

}  // namespace

std::shared_ptr<PdfReader> make_pdf_reader(const std::string& password) {
  return std::make_shared<PdfReader>(password);
}

int count_pdf_pages(const Media& file) { return reader_of(file)->document_facts(file).pages; }

Size measure_pdf_page(const Media& file, PageDrawing drawing) {
  const pdf::PageFacts page = reader_of(file)->page_facts(file);
  if (page.without_glyph != 0) {
    fail(
        "{} has Chinese, Japanese or Korean text (U+{:04X}) but not its font, and no installed font draws it; install "
        "one (apt-get install fonts-wqy-microhei), or set FOVEAL_FONTS to a folder that has one",
        file.name, page.without_glyph);
  }
  return nearest_size(page, dots_per_point(page, drawing));
}

Image draw_pdf_page(const Media& file, std::vector<std::string>& notices, PageDrawing drawing,
                    std::int64_t most_pixels) {
  const std::shared_ptr<PdfReader> reader = reader_of(file);
  if (reader->document_facts(file).was_repaired != 0) {
    notices.push_back(
        fmt::format("{} has a flaw (a wrong table of objects), so parts of it may be missing", file.name));
  }
  const pdf::PageFacts page = reader->page_facts(file);
  const double scale = dots_per_point(page, drawing);
  const double most_scale = std::sqrt(static_cast<double>(most_pixels) / (page.width * page.height));
  if (drawing.oversampling == 1 || scale * drawing.oversampling > most_scale) {
    return reader->draw(file, nearest_size(page, std::min(scale, most_scale)));
  }
  // The larger size is rounded up, as docling does it.
  const auto dots = [&](double points) { return static_cast<int>(std::ceil(points * scale * drawing.oversampling)); };
  return resize(reader->draw(file, {dots(page.width), dots(page.height)}), nearest_size(page, scale), Filter::kBicubic);
}

TextLayer read_text_layer(const Media& file) {
  const std::shared_ptr<PdfReader> reader = reader_of(file);
  return {reader->characters(file), reader->page_facts(file).scan_dots_per_inch > 0};
}

}  // namespace foveal
