#pragma once

#include <memory>
#include <vector>

#include "media/pdf/program/pdfium.h"
#include "media/pdf/protocol.h"

namespace foveal::pdf {

/// One page, as PDFium has parsed it.
class Page {
 public:
  /// Without `forms`, what was typed into a form's fields would be missing.
  Page(FpdfDocument document, FpdfForms forms, int number);
  ~Page() { FORM_OnBeforeClosePage(page_.get(), forms_); }

  int number() const { return number_; }
  const PageFacts& facts() const { return facts_; }

  std::vector<unsigned char> draw(int width, int height) const;
  /// Those that lie on the page, in the order of its content.
  std::vector<Character> characters() const;

 private:
  std::uint32_t first_without_glyph() const;

  int number_;
  FpdfForms forms_;
  std::unique_ptr<FpdfPageHandle, decltype(&FPDF_ClosePage)> page_;
  std::unique_ptr<FpdfTextPageHandle, decltype(&FPDFText_ClosePage)> text_{nullptr, FPDFText_ClosePage};
  PageFacts facts_;
};

}  // namespace foveal::pdf
