#include "media/pdf/reader.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <system_error>

#include "base/error.h"
#include "platform/shared_library.h"

namespace foveal {
namespace {

constexpr int kMostPdfPages = 100'000;

/// It lies beside the library, which for an installed command is in another folder.
std::filesystem::path reader_program() {
  const std::filesystem::path beside = folder_of_own_code() / "foveal-pdf";
  return (exists(beside) ? beside : folder_of_own_code() / "../" FOVEAL_LIBDIR "/foveal-pdf") / "reader";
}

[[noreturn]] void refuse_pdf(const Media& file, std::string_view cause) {
  refuse("{} is a cut-off or damaged PDF ({}); copy it again, or save it anew", file.name, cause);
}

bool has_end_marker(const File& file) {
  const std::int64_t bytes = std::min<std::int64_t>(file.size(), 1 << 16);
  const auto end = file.map(file.size() - bytes, bytes);
  return std::string_view(reinterpret_cast<const char*>(end.get()), bytes).find("%%EOF") != std::string_view::npos;
}

void check_document(const Media& file, const File& input, const pdf::DocumentFacts& facts, bool has_password) {
  using enum pdf::DocumentFacts::Status;
  if (facts.status == kLocked && has_password) refuse("{} does not open with this `password`; check it", file.name);
  if (facts.status == kLocked) refuse("{} is protected by a password; give it as `password`", file.name);
  if (facts.status == kUnknownLock) {
    refuse("{} is protected by a certificate or by rights management; save a copy without that", file.name);
  }
  // PDFium reads what is left of a cut-off file, and draws the rest blank.
  if ((facts.status == kDamaged || facts.was_repaired != 0) && !has_end_marker(input))
    refuse_pdf(file, "it ends early");
  if (facts.status == kDamaged) refuse_pdf(file, "its structure cannot be read");
  if (facts.is_dynamic_form != 0) {
    refuse("{} is a dynamic XFA form, whose pages hold only a placeholder; print it to a PDF from Adobe Reader",
           file.name);
  }
  if (facts.pages < 1) refuse_pdf(file, "it has no pages");
  if (facts.pages > kMostPdfPages) {
    refuse("{} has {} pages, past the limit of {}; split it", file.name, facts.pages, kMostPdfPages);
  }
}

}  // namespace

void PdfReader::open(const Media& file) {
  // PDFium keeps every stream that it has read, so a long document gets a new process now and then.
  constexpr int kPagesPerProcess = 256;
  if (open_file_ == file.bytes && pages_read_ < kPagesPerProcess) return;
  open_file_.reset();
  pages_read_ = 0;
  const auto input = file.path.empty() ? memory_file(*file.bytes) : std::make_unique<File>(file.path);
  try {
    process_ = std::make_unique<Process>(std::vector{reader_program().string()}, *input, Process::Talk::kBothWays);
  } catch (const std::system_error& error) {
    fail("cannot read {}, as {} does not start: {}; {}", file.name, reader_program().string(), error.code().message(),
         error.code() == std::errc::no_such_file_or_directory ? "install foveal again"
                                                              : "check this process's limits with ulimit -a");
  }
  process_->write(password_.c_str(), std::strlen(password_.c_str()) + 1);
  receive(file, &facts_, sizeof facts_);
  check_document(file, *input, facts_, !password_.empty());
  open_file_ = file.bytes;
}

void PdfReader::receive(const Media& file, void* out, std::size_t bytes) {
  if (process_->read(out, bytes) == bytes) return;
  open_file_.reset();
  const auto [succeeded, signal, errors] = process_->finish();
  if (signal == SIGPROF) {
    refuse("{} takes over {} s to read or draw; save it anew, or as images", file.name, pdf::kMostCpuSeconds);
  }
  if (signal == 0)
    fail("cannot read {}, as PDFium's process ended: {:.200}", file.name, errors.substr(0, errors.find('\n')));
  refuse("{} crashed PDFium ({}); save it anew, or as images", file.name, strsignal(signal));
}

pdf::PageFacts PdfReader::ask(const Media& file, pdf::Question question) {
  open(file);
  question.page = std::max(1, file.page);
  pages_read_ += question.kind == pdf::Question::kPixels ? 1 : 0;
  process_->write(&question, sizeof question);
  pdf::PageFacts facts;
  receive(file, &facts, sizeof facts);
  if (facts.width <= 0) refuse_pdf(file, "the page is missing or has no size");
  return facts;
}

pdf::DocumentFacts PdfReader::document_facts(const Media& file) {
  const std::scoped_lock lock(mutex_);
  open(file);
  return facts_;
}

pdf::PageFacts PdfReader::page_facts(const Media& file) {
  const std::scoped_lock lock(mutex_);
  return ask(file, {});
}

Image PdfReader::draw(const Media& file, Size size) {
  Image image(size);
  const std::scoped_lock lock(mutex_);
  ask(file, {.kind = pdf::Question::kPixels, .width = size.width, .height = size.height});
  receive(file, image.row(0), image.bytes());
  return image;
}

std::vector<pdf::Character> PdfReader::characters(const Media& file) {
  const std::scoped_lock lock(mutex_);
  ask(file, {.kind = pdf::Question::kCharacters});
  std::int32_t count = 0;
  receive(file, &count, sizeof count);
  std::vector<pdf::Character> characters(count);
  if (count > 0) receive(file, characters.data(), count * sizeof(pdf::Character));
  return characters;
}

}  // namespace foveal
