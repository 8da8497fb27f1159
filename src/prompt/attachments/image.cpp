#include <algorithm>

#include "base/error.h"
#include "media/crop.h"
#include "media/decode.h"
#include "media/decoder_memory.h"
#include "prompt/checks.h"

namespace foveal {
namespace {

ImageBounds bounds_of(const Media& file, const Request& request, const RetrievalFormat& retrieval) {
  constexpr int kLowDetailTokens = 256;
  int tokens = request.max_image_tokens;
  if (file.low_detail && (tokens == 0 || tokens > kLowDetailTokens)) tokens = kLowDetailTokens;
  if (request.retrieval && !request.min_pixels && !request.max_pixels) {
    return {tokens, retrieval.min_pixels, retrieval.max_pixels};
  }
  return {tokens, request.min_pixels, request.max_pixels};
}

class ImageAttachment final : public Attachment {
 public:
  ImageAttachment(const Media& file, const Attaching& to)
      : file_(file),
        processor_(*to.processor.images),
        report_(to.report),
        drawing_(file.redrawn ? to.processor.pages.redrawing : to.processor.pages.drawing),
        source_(is_pdf(file) ? measure_pdf_page(file, drawing_) : measure_image(file)),
        layout_(processor_.lay_out(file.name, source_, bounds_of(file, to.request, to.processor.retrieval))),
        // A poster's detail would only be lost again in resizing.
        most_drawn_pixels_(std::max(kAmplePixels, layout_.size.area())),
        whole_tokens_(layout_.tokens()),
        placeholder_(to.tokenizer.added(processor_.placeholder())),
        asked_for_less_(file.low_detail || to.request.max_pixels) {
    check_source_pixels(file.name, source_, to.request);
    if (to.request.trim_margins) trim_margins();
    text_ = to.tokenizer.encode(layout_.text);
  }

  MediaKind kind() const override { return MediaKind::kImage; }
  TokenCounts tokens() const override {
    return {.text = std::ssize(text_) - layout_.spans, .images = layout_.tokens()};
  }

  // The pages of a document share its reader. A large picture takes much memory, and long enough to need reports.
  bool decode_early(const std::function<void()>& check) override {
    if (file_.page > 0 || is_pdf(file_) || source_.area() > kLargePixels) return false;
    prepare({early_notices_, [&](double /*share*/) { check(); }});
    return true;
  }

  void append_to(Prompt& prompt) override {
    if (cutters_.empty()) prepare(report_);
    report_.notices.insert(report_.notices.end(), early_notices_.begin(), early_notices_.end());
    invariant(std::ssize(cutters_) == layout_.spans && std::ranges::count(text_, placeholder_) == layout_.spans);
    auto cutter = cutters_.begin();
    for (const TokenId token : text_) {
      token == placeholder_ ? append_span(std::move(*cutter++), prompt) : prompt.append_text(token);
    }
    prompt.media.push_back(
        {name_of(kind()), source_.width, source_.height, layout_.size.width, layout_.size.height, layout_.tokens()});
    prompt.media.back().page = file_.page;
    prompt.media.back().crop = crop_;
    if (layout_.shrunk) note_shrinking(prompt);
  }

 private:
  static constexpr std::int64_t kAmplePixels = 16'000'000;

  /// It is held until the decoded pixels are gone.
  DecoderMemory wait_for_memory(const DecodeReport& report) const {
    return {4 * (is_pdf(file_) ? std::min(source_.area(), most_drawn_pixels_) : source_.area()), report};
  }

  Image decode(const DecodeReport& report) const {
    return is_pdf(file_) ? draw_pdf_page(file_, report.notices, drawing_, most_drawn_pixels_)
                         : decode_image(file_, report);
  }

  /// The pixels are decoded again later, so that a prompt that is then refused has held only one image at a time.
  void trim_margins() {
    std::vector<std::string> said_later;
    const DecodeReport report{said_later, [&](double /*share*/) { report_.progress(0); }};
    const DecoderMemory memory = wait_for_memory(report);
    const Image whole = decode(report);
    const std::optional<Box> content = find_content(whole);
    if (!content) return;
    crop_ = rescale(*content, whole.size(), source_);
    const Size size_in_whole = size_of(rescale(*crop_, source_, layout_.size));
    layout_ = processor_.lay_out(file_.name, size_of(*crop_),
                                 {.max_tokens = layout_.tokens(), .size_in_whole = size_in_whole});
  }

  void prepare(const DecodeReport& report) {
    const DecoderMemory memory = wait_for_memory(report);
    Image image = decode(report);
    if (crop_) image = crop(image, rescale(*crop_, source_, image.size()));
    cutters_ = processor_.prepare(image, layout_);
  }

  void append_span(Cutter cutter, Prompt& prompt) const {
    if (const int columns = layout_.grid_columns; columns > 0) {
      return prompt.append_picture(std::move(cutter), placeholder_, {columns, layout_.span_tokens / columns});
    }
    prompt.append_in_line(std::move(cutter), placeholder_, layout_.span_tokens);
  }

  void note_shrinking(Prompt& prompt) const {
    const Size source = crop_ ? size_of(*crop_) : source_;
    const int most = processor_.lay_out(file_.name, source_, {}).tokens();
    std::string remedy = most > whole_tokens_ ? fmt::format("raise `max_image_tokens`, up to {}, for more detail", most)
                                              : "the model takes no more, so crop it for more detail";
    if (asked_for_less_) remedy = "its detail, max_pixels and `max_image_tokens` set the limit";
    prompt.notices.push_back(fmt::format("{} is shrunk from {}x{} to {}x{} ({} tokens); {}", file_.name, source.width,
                                         source.height, layout_.size.width, layout_.size.height, layout_.tokens(),
                                         remedy));
  }

  const Media& file_;
  const ImageProcessor& processor_;
  DecodeReport report_;
  PageDrawing drawing_;
  Size source_;
  ImageLayout layout_;
  std::int64_t most_drawn_pixels_;
  int whole_tokens_;  ///< Before any trimming.
  std::optional<Box> crop_;
  TokenId placeholder_;
  std::vector<TokenId> text_;  ///< The layout's.
  bool asked_for_less_;
  std::vector<Cutter> cutters_;
  std::vector<std::string> early_notices_;
};

}  // namespace

std::unique_ptr<Attachment> attach_image(const Media& file, const Attaching& to) {
  if (!to.processor.images) refuse_kind(MediaKind::kImage, file.name, to.processor);
  return std::make_unique<ImageAttachment>(file, to);
}

}  // namespace foveal
