#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "foveal/request.h"
#include "media/image.h"
#include "media/pdf/protocol.h"
#include "platform/process.h"

namespace foveal {

/// Keeps the PDF that it was last asked about open in PDFium's process, so that a document is copied and parsed once
/// for all its pages. Safe from several threads.
class PdfReader {
 public:
  explicit PdfReader(std::string password) : password_(std::move(password)) {}

  pdf::DocumentFacts document_facts(const Media& file);

  // These are about the file's `page`, or its first.
  pdf::PageFacts page_facts(const Media& file);
  Image draw(const Media& file, Size size);
  std::vector<pdf::Character> characters(const Media& file);

 private:
  void open(const Media& file);
  pdf::PageFacts ask(const Media& file, pdf::Question question);
  void receive(const Media& file, void* out, std::size_t bytes);

  const std::string password_;
  std::mutex mutex_;
  std::unique_ptr<Process> process_;
  std::shared_ptr<const std::string> open_file_;  ///< Its `bytes`, which all the pages of one file share.
  pdf::DocumentFacts facts_;
  int pages_read_ = 0;
};

}  // namespace foveal
