#include "media/pdf.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <sstream>
#include <system_error>

#include "base/error.h"
#include "platform/process.h"

namespace foveal {
namespace {

constexpr double kDotsPerPoint = 200.0 / 72;
constexpr double kLongestPageSide = 10'000;
constexpr int kMostPdfPages = 100'000;
constexpr int kPopplerSeconds = 60;
constexpr std::int64_t kPopplerBytes = std::int64_t{8} << 30;

[[noreturn]] void refuse_pdf(const Media& file, std::string_view cause) {
  refuse("{} is a cut-off or damaged PDF ({}); copy it again, or save it anew", file.name, cause);
}

/// Runs on the file's `page`, or on the first.
std::unique_ptr<Process> start_poppler(const Media& file, std::vector<std::string> command) {
  const auto input = file.path.empty() ? memory_file(*file.bytes) : std::make_unique<File>(file.path);
  const std::string page = std::to_string(std::max(1, file.page));
  command.insert(command.end(), {"-f", page, "-l", page, "/dev/stdin"});
  try {
    auto process = std::make_unique<Process>(command, *input);
    process->limit(kPopplerSeconds, kPopplerBytes);
    return process;
  } catch (const std::system_error& error) {
    fail("cannot read {}, as {} does not start: {}; PDFs need it (apt-get install poppler-utils)", file.name,
         command.front(), error.code().message());
  }
}

/// Gives the first error that poppler went on after, if any.
std::string finish_poppler(const Media& file, Process& process) {
  const auto [succeeded, signal, errors] = process.finish();
  if (errors.find("Incorrect password") != std::string::npos) {
    refuse("{} is protected by a password; save a copy without one, as with qpdf --decrypt", file.name);
  }
  if (signal != 0) {
    refuse("{} crashed poppler, or took it over {} s ({}); save it anew, or as images", file.name, kPopplerSeconds,
           strsignal(signal));
  }
  const std::size_t start = std::min(errors.find("Error"), errors.size());
  const std::string_view line = std::string_view(errors).substr(start, errors.find('\n', start) - start);
  std::string first(line.substr(line.empty() ? 0 : line.find(": ") + 2, 200));
  if (!succeeded) refuse_pdf(file, first.empty() ? "poppler gives no reason" : first);
  return first;
}

struct PdfFacts {
  int pages = 0;
  double width = 0;
  double height = 0;
  int rotation = 0;
};

/// The last line of each kind counts, since the document's own title comes first and may look like one.
PdfFacts read_pdf_facts(const Media& file) {
  const auto process = start_poppler(file, {"pdfinfo"});
  PdfFacts facts;
  for (std::string line; process->read_line(line);) {
    const std::size_t colon = line.find(':');
    if (!line.starts_with("Page") || colon == std::string::npos) continue;
    const std::string_view key = std::string_view(line).substr(0, colon);
    std::istringstream values(line.substr(colon + 1));
    char times = 0;
    if (key == "Pages") values >> facts.pages;
    if (key.ends_with("size")) values >> facts.width >> times >> facts.height;
    if (key.ends_with("rot")) values >> facts.rotation;
  }
  finish_poppler(file, *process);
  return facts;
}

}  // namespace

int count_pdf_pages(const Media& file) {
  const int pages = read_pdf_facts(file).pages;
  if (pages < 1) refuse_pdf(file, "it has no pages");
  if (pages > kMostPdfPages) refuse("{} has {} pages, past the limit of {}; split it", file.name, pages, kMostPdfPages);
  return pages;
}

Size measure_pdf_page(const Media& file) {
  auto [pages, width, height, rotation] = read_pdf_facts(file);
  if (width <= 0 || height <= 0) refuse_pdf(file, "the page is missing or has no size");
  if (rotation % 180 != 0) std::swap(width, height);
  const double scale = std::min(kDotsPerPoint, kLongestPageSide / std::max(width, height));
  const auto dots = [&](double points) { return std::max(1, static_cast<int>(std::lround(points * scale))); };
  return {dots(width), dots(height)};
}

Image render_pdf_page(const Media& file, Size size, std::vector<std::string>& notices) {
  const auto process = start_poppler(file, {"pdftoppm", "-cropbox", "-scale-dimension-before-rotation", "-scale-to-x",
                                            std::to_string(size.width), "-scale-to-y", std::to_string(size.height)});
  std::string head[3];  // The format, the size and the number of levels.
  for (std::string& line : head) process->read_line(line);
  Image image(size);
  const bool is_whole = head[1] == fmt::format("{} {}", size.width, size.height) &&
                        process->read(image.row(0), image.bytes()) == image.bytes();
  const std::string flaw = finish_poppler(file, *process);
  if (!is_whole) refuse_pdf(file, flaw.empty() ? "the page cannot be drawn" : flaw);
  if (!flaw.empty())
    notices.push_back(fmt::format("{} has a flaw ({}), so parts of it may look wrong", file.name, flaw));
  return image;
}

}  // namespace foveal
