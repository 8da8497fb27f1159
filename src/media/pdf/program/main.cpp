// The program that reads one PDF for foveal. See protocol.h.
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "media/pdf/program/page.h"

namespace foveal::pdf {
namespace {

constexpr rlim_t kMostBytes = rlim_t{8} << 30;

/// The signal at the end of that time ends the process.
void restart_clock() {
  const itimerval limit{.it_value = {.tv_sec = kMostCpuSeconds}};
  setitimer(ITIMER_PROF, &limit, nullptr);
}

template <class T>
void send(std::span<const T> values) {
  std::fwrite(values.data(), sizeof(T), values.size(), stdout);
}

template <class T>
void send_one(const T& value) {
  send<T>({&value, 1});
}

/// Ends with null. Without any, PDFium looks in its usual ones, which are named here only to add the wheel's own.
std::vector<const char*> font_folders() {
  if (const char* chosen = std::getenv("FOVEAL_FONTS"); chosen != nullptr && *chosen != '\0') return {chosen, nullptr};
  std::error_code missing;
  static const auto kBundled =
      std::filesystem::read_symlink("/proc/self/exe", missing).parent_path() / "../foveal-bundle/fonts";
  if (!exists(kBundled, missing)) return {};
  return {"/usr/share/fonts",         "/usr/share/X11/fonts/Type1",
          "/usr/share/X11/fonts/TTF", "/usr/local/share/fonts",
          kBundled.c_str(),           nullptr};
}

FpdfDocument open_stdin(const std::string& password) {
  static std::vector<const char*> folders = font_folders();
  const FpdfConfig config{.font_folders = folders.empty() ? nullptr : folders.data()};
  FPDF_InitLibraryWithConfig(&config);
  struct stat status{};
  fstat(STDIN_FILENO, &status);
  const auto read = [](void* /*own*/, unsigned long position, unsigned char* out, unsigned long bytes) {
    return pread(STDIN_FILENO, out, bytes, static_cast<off_t>(position)) == static_cast<ssize_t>(bytes) ? 1 : 0;
  };
  static FpdfFileAccess access{static_cast<unsigned long>(status.st_size), read, nullptr};
  FpdfDocument document = FPDF_LoadCustomDocument(&access, password.c_str());
  // One password is given for all the files of a job, and some may need none.
  return document != nullptr || password.empty() ? document : FPDF_LoadCustomDocument(&access, "");
}

DocumentFacts facts_of(FpdfDocument document) {
  if (document != nullptr) {
    return {.pages = FPDF_GetPageCount(document),
            .was_repaired = FPDF_DocumentHasValidCrossReferenceTable(document) == 0 ? 1 : 0,
            .is_dynamic_form = FPDF_GetFormType(document) == kFpdfDynamicXfa ? 1 : 0};
  }
  const unsigned long error = FPDF_GetLastError();
  if (error == kFpdfWrongPassword) return {DocumentFacts::kLocked};
  return {error == kFpdfUnknownSecurity ? DocumentFacts::kUnknownLock : DocumentFacts::kDamaged};
}

void answer(const Question& question, const Page& page) {
  send_one(page.facts());
  if (page.facts().width <= 0) return;
  if (question.kind == Question::kPixels) send<unsigned char>(page.draw(question.width, question.height));
  if (question.kind == Question::kCharacters) {
    const std::vector<Character> characters = page.characters();
    send_one(static_cast<std::int32_t>(characters.size()));
    send<Character>(characters);
  }
}

void serve() {
  const rlimit memory{kMostBytes, kMostBytes};
  setrlimit(RLIMIT_AS, &memory);
  restart_clock();
  std::FILE* questions = fdopen(dup(STDOUT_FILENO), "r");
  std::string password;
  for (int byte = 0; (byte = std::fgetc(questions)) > 0;) password += static_cast<char>(byte);
  FpdfDocument document = open_stdin(password);
  send_one(facts_of(document));
  static FpdfFormFillInfo no_viewer;
  FpdfForms forms = FPDFDOC_InitFormFillEnvironment(document, &no_viewer);
  std::optional<Page> page;
  for (Question question; std::fflush(stdout) == 0 && std::fread(&question, sizeof question, 1, questions) == 1;) {
    restart_clock();
    if (!page || page->number() != question.page) page.emplace(document, forms, question.page);
    answer(question, *page);
  }
}

}  // namespace
}  // namespace foveal::pdf

int main() { foveal::pdf::serve(); }
