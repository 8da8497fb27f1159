#include "media/pdf/program/page.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <set>
#include <string>

namespace foveal::pdf {
namespace {

/// PDFium has no call that gives /UserUnit. So the page is copied into a document of its own, which PDFium writes with
/// its dictionaries in plain text.
double user_unit_of(FpdfDocument document, int index) {
  static std::map<int, double> known;  // The process has one document, and may be asked about a page several times.
  if (const auto found = known.find(index); found != known.end()) return found->second;
  struct Copy : FpdfFileWrite {
    std::string text;
  };
  const auto append = [](FpdfFileWrite* self, const void* data, unsigned long bytes) {
    static_cast<Copy*>(self)->text.append(static_cast<const char*>(data), bytes);
    return 1;
  };
  Copy copy{{1, append}};
  FpdfDocument alone = FPDF_CreateNewDocument();
  if (FPDF_ImportPagesByIndex(alone, document, &index, 1, 0) != 0) FPDF_SaveAsCopy(alone, &copy, 0);
  FPDF_CloseDocument(alone);
  constexpr std::string_view kKey = "/UserUnit ";
  const std::size_t key = copy.text.find(kKey);
  const double unit = key == std::string::npos ? 1 : std::strtod(&copy.text[key + kKey.size()], nullptr);
  return known[index] = unit > 0 && unit <= 75'000 ? unit : 1;
}

/// The dots for each unit of a picture in `object` that covers `least_area`. `zoom` is how its forms scale areas.
double scan_density(FpdfObject object, double zoom, double least_area) {
  const int type = FPDFPageObj_GetType(object);
  FpdfMatrix matrix{};
  if ((type != kFpdfImageObject && type != kFpdfFormObject) || FPDFPageObj_GetMatrix(object, &matrix) == 0) return 0;
  const double area = zoom * std::abs(matrix.a * matrix.d - matrix.b * matrix.c);
  if (type == kFpdfFormObject) {
    // PDFium bounds the depth of forms.
    double density = 0;
    for (int i = 0; i < FPDFFormObj_CountObjects(object); ++i) {
      density = std::max(density, scan_density(FPDFFormObj_GetObject(object, i), area, least_area));
    }
    return density;
  }
  unsigned int width = 0;
  unsigned int height = 0;
  if (area < least_area || FPDFImageObj_GetImagePixelSize(object, &width, &height) == 0) return 0;
  return std::sqrt(1.0 * width * height / area);
}

bool is_cjk(std::uint32_t code) { return (code >= 0x3040 && code < 0xA000) || (code >= 0xAC00 && code < 0xD7A4); }

}  // namespace

Page::Page(FpdfDocument document, FpdfForms forms, int number)
    : number_(number), forms_(forms), page_(FPDF_LoadPage(document, number - 1), FPDF_ClosePage) {
  if (!page_) return;
  FORM_OnAfterLoadPage(page_.get(), forms);
  text_.reset(FPDFText_LoadPage(page_.get()));
  const double width = FPDF_GetPageWidthF(page_.get());
  const double height = FPDF_GetPageHeightF(page_.get());
  // Some writers give every page all the pictures of the document, which are then slow to copy. Only a page that seems
  // small is drawn too coarsely without its unit.
  constexpr double kLetterHeight = 792;
  const double unit = std::max(width, height) < kLetterHeight ? user_unit_of(document, number - 1) : 1;
  double density = 0;
  for (int i = 0; i < FPDFPage_CountObjects(page_.get()); ++i) {
    density = std::max(density, scan_density(FPDFPage_GetObject(page_.get(), i), 1, width * height / 2));
  }
  facts_ = {width * unit, height * unit, 72 * density / unit, first_without_glyph()};
}

// PDFium has its own Latin fonts, and draws nothing in silence where the system has no font for Chinese, Japanese or
// Korean.
std::uint32_t Page::first_without_glyph() const {
  constexpr int kInvisible = 3;
  std::set<FpdfFont> tried;
  for (int i = 0; i < FPDFText_CountChars(text_.get()); ++i) {
    const std::uint32_t code = FPDFText_GetUnicode(text_.get(), i);
    FpdfObject object = is_cjk(code) ? FPDFText_GetTextObject(text_.get(), i) : nullptr;
    if (object == nullptr || FPDFTextObj_GetTextRenderMode(object) == kInvisible) continue;
    FpdfFont font = FPDFTextObj_GetFont(object);
    if (!tried.insert(font).second || FPDFFont_GetIsEmbedded(font) != 0) continue;
    if (FPDFFont_GetGlyphPath(font, code, 12) == nullptr) return code;
  }
  return 0;
}

std::vector<unsigned char> Page::draw(int width, int height) const {
  std::vector<unsigned char> pixels(std::size_t{3} * width * height, 255);
  FpdfBitmap bitmap = FPDFBitmap_CreateEx(width, height, kFpdfThreeBytePixels, pixels.data(), 3 * width);
  if (bitmap == nullptr) std::abort();
  FPDF_RenderPageBitmap(bitmap, page_.get(), 0, 0, width, height, 0, kFpdfWithAnnotations | kFpdfRedFirst);
  FPDF_FFLDraw(forms_, bitmap, page_.get(), 0, 0, width, height, 0, kFpdfWithAnnotations | kFpdfRedFirst);
  FPDFBitmap_Destroy(bitmap);
  return pixels;
}

std::vector<Character> Page::characters() const {
  constexpr int kSteps = 10'000;
  std::vector<Character> characters;
  for (int i = 0; i < FPDFText_CountChars(text_.get()); ++i) {
    const char32_t code =
        FPDFText_HasUnicodeMapError(text_.get(), i) == 1 ? 0xFFFD : FPDFText_GetUnicode(text_.get(), i);
    double left = 0;
    double right = 0;
    double bottom = 0;
    double top = 0;
    int x = 0;
    int y = 0;
    FPDFText_GetCharBox(text_.get(), i, &left, &right, &bottom, &top);
    FPDF_PageToDevice(page_.get(), 0, 0, kSteps, kSteps, 0, (left + right) / 2, (bottom + top) / 2, &x, &y);
    const bool is_on_page = x >= 0 && x <= kSteps && y >= 0 && y <= kSteps;
    characters.push_back({is_on_page ? code : U' ', static_cast<float>(x) / kSteps, static_cast<float>(y) / kSteps});
  }
  return characters;
}

}  // namespace foveal::pdf
