#include <algorithm>

#include "base/error.h"
#include "media/decode.h"
#include "prompt/checks.h"

namespace foveal {
namespace {

ImageBounds bounds_of(const Media& file, const Request& request) {
  constexpr int kLowDetailTokens = 256;
  int tokens = request.max_image_tokens;
  if (file.low_detail && (tokens == 0 || tokens > kLowDetailTokens)) tokens = kLowDetailTokens;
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
        layout_(processor_.lay_out(file.name, source_, bounds_of(file, to.request))),
        placeholder_(to.tokenizer.added(processor_.placeholder())),
        text_(to.tokenizer.encode(layout_.text)),
        asked_for_less_(file.low_detail || to.request.max_pixels) {
    check_source_pixels(file.name, source_, to.request);
  }

  MediaKind kind() const override { return MediaKind::kImage; }
  TokenCounts tokens() const override {
    return {.text = std::ssize(text_) - layout_.spans, .images = layout_.tokens()};
  }

  void append_to(Prompt& prompt) override {
    std::vector<Cutter> cutters = processor_.prepare(decode(), layout_);
    invariant(std::ssize(cutters) == layout_.spans && std::ranges::count(text_, placeholder_) == layout_.spans);
    auto cutter = cutters.begin();
    for (const TokenId token : text_) {
      token == placeholder_ ? append_span(std::move(*cutter++), prompt) : prompt.append_text(token);
    }
    prompt.media.push_back(
        {name_of(kind()), source_.width, source_.height, layout_.size.width, layout_.size.height, layout_.tokens()});
    prompt.media.back().page = file_.page;
    if (layout_.shrunk) note_shrinking(prompt);
  }

 private:
  Image decode() const {
    if (!is_pdf(file_)) return decode_image(file_, report_);
    // A poster's detail would only be lost again in resizing.
    constexpr std::int64_t kAmplePixels = 16'000'000;
    return draw_pdf_page(file_, report_.notices, drawing_, std::max(kAmplePixels, layout_.size.area()));
  }

  void append_span(Cutter cutter, Prompt& prompt) const {
    if (const int columns = layout_.grid_columns; columns > 0) {
      return prompt.append_picture(std::move(cutter), placeholder_, {columns, layout_.span_tokens / columns});
    }
    prompt.append_in_line(std::move(cutter), placeholder_, layout_.span_tokens);
  }

  void note_shrinking(Prompt& prompt) const {
    const int most = processor_.lay_out(file_.name, source_, {}).tokens();
    std::string remedy = most > layout_.tokens()
                             ? fmt::format("raise `max_image_tokens`, up to {}, for more detail", most)
                             : "the model takes no more, so crop it for more detail";
    if (asked_for_less_) remedy = "its detail, max_pixels and `max_image_tokens` set the limit";
    prompt.notices.push_back(fmt::format("{} is shrunk from {}x{} to {}x{} ({} tokens); {}", file_.name, source_.width,
                                         source_.height, layout_.size.width, layout_.size.height, layout_.tokens(),
                                         remedy));
  }

  const Media& file_;
  const ImageProcessor& processor_;
  DecodeReport report_;
  PageDrawing drawing_;
  Size source_;
  ImageLayout layout_;
  TokenId placeholder_;
  std::vector<TokenId> text_;  ///< The layout's.
  bool asked_for_less_;
};

}  // namespace

std::unique_ptr<Attachment> attach_image(const Media& file, const Attaching& to) {
  if (!to.processor.images) refuse_kind(MediaKind::kImage, file.name, to.processor);
  return std::make_unique<ImageAttachment>(file, to);
}

}  // namespace foveal
