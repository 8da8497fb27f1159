#pragma once

// The part of PDFium's stable C API that the reader calls. The binary that we build on comes without headers.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

using FpdfDocument = struct FpdfDocumentHandle*;
using FpdfPage = struct FpdfPageHandle*;
using FpdfObject = struct FpdfObjectHandle*;
using FpdfTextPage = struct FpdfTextPageHandle*;
using FpdfFont = struct FpdfFontHandle*;
using FpdfForms = struct FpdfFormsHandle*;
using FpdfBitmap = struct FpdfBitmapHandle*;

struct FpdfConfig {
  int version = 2;
  const char** font_folders = nullptr;  ///< Ends with a null. Without it, the system's are used.
  void* isolate = nullptr;
  unsigned int embedder_slot = 0;
};

struct FpdfFileAccess {
  unsigned long length;
  int (*read)(void* own, unsigned long position, unsigned char* out, unsigned long bytes);
  void* own;
};

struct FpdfFileWrite {
  int version;
  int (*write)(FpdfFileWrite* self, const void* data, unsigned long bytes);
};

/// Its callbacks are for a viewer, and may all be null.
struct FpdfFormFillInfo {
  int version = 1;
  void* callbacks[64] = {};
};

struct FpdfMatrix {
  float a, b, c, d, e, f;
};

inline constexpr unsigned long kFpdfWrongPassword = 4;
inline constexpr unsigned long kFpdfUnknownSecurity = 5;
inline constexpr int kFpdfDynamicXfa = 2;
inline constexpr int kFpdfImageObject = 3;
inline constexpr int kFpdfFormObject = 5;
inline constexpr int kFpdfThreeBytePixels = 2;
inline constexpr int kFpdfWithAnnotations = 0x01;
inline constexpr int kFpdfRedFirst = 0x10;

void FPDF_InitLibraryWithConfig(const FpdfConfig* config);
unsigned long FPDF_GetLastError();

FpdfDocument FPDF_LoadCustomDocument(FpdfFileAccess* access, const char* password);
FpdfDocument FPDF_CreateNewDocument();
void FPDF_CloseDocument(FpdfDocument document);
int FPDF_DocumentHasValidCrossReferenceTable(FpdfDocument document);
int FPDF_GetFormType(FpdfDocument document);
int FPDF_GetPageCount(FpdfDocument document);
int FPDF_ImportPagesByIndex(FpdfDocument to, FpdfDocument from, const int* pages, unsigned long count, int place);
int FPDF_SaveAsCopy(FpdfDocument document, FpdfFileWrite* file, unsigned long flags);

FpdfPage FPDF_LoadPage(FpdfDocument document, int index);
void FPDF_ClosePage(FpdfPage page);
float FPDF_GetPageWidthF(FpdfPage page);
float FPDF_GetPageHeightF(FpdfPage page);
int FPDF_PageToDevice(FpdfPage page, int left, int top, int width, int height, int rotation, double x, double y,
                      int* device_x, int* device_y);

int FPDFPage_CountObjects(FpdfPage page);
FpdfObject FPDFPage_GetObject(FpdfPage page, int index);
int FPDFFormObj_CountObjects(FpdfObject form);
FpdfObject FPDFFormObj_GetObject(FpdfObject form, unsigned long index);
int FPDFPageObj_GetType(FpdfObject object);
int FPDFPageObj_GetMatrix(FpdfObject object, FpdfMatrix* matrix);
int FPDFImageObj_GetImagePixelSize(FpdfObject image, unsigned int* width, unsigned int* height);

FpdfBitmap FPDFBitmap_CreateEx(int width, int height, int format, void* pixels, int stride);
void FPDFBitmap_Destroy(FpdfBitmap bitmap);
void FPDF_RenderPageBitmap(FpdfBitmap bitmap, FpdfPage page, int left, int top, int width, int height, int rotation,
                           int flags);

FpdfForms FPDFDOC_InitFormFillEnvironment(FpdfDocument document, FpdfFormFillInfo* info);
void FORM_OnAfterLoadPage(FpdfPage page, FpdfForms forms);
void FORM_OnBeforeClosePage(FpdfPage page, FpdfForms forms);
void FPDF_FFLDraw(FpdfForms forms, FpdfBitmap bitmap, FpdfPage page, int left, int top, int width, int height,
                  int rotation, int flags);

FpdfTextPage FPDFText_LoadPage(FpdfPage page);
void FPDFText_ClosePage(FpdfTextPage text);
int FPDFText_CountChars(FpdfTextPage text);
unsigned int FPDFText_GetUnicode(FpdfTextPage text, int index);
int FPDFText_HasUnicodeMapError(FpdfTextPage text, int index);
int FPDFText_GetCharBox(FpdfTextPage text, int index, double* left, double* right, double* bottom, double* top);
FpdfObject FPDFText_GetTextObject(FpdfTextPage text, int index);
FpdfFont FPDFTextObj_GetFont(FpdfObject text);
int FPDFTextObj_GetTextRenderMode(FpdfObject text);
int FPDFFont_GetIsEmbedded(FpdfFont font);
const void* FPDFFont_GetGlyphPath(FpdfFont font, unsigned int character, float size);
}
// NOLINTEND(readability-identifier-naming)
