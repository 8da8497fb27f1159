#include "ocr/page_reader.h"

#include "base/error.h"
#include "base/messages.h"
#include "base/sampling_options.h"
#include "families/registry.h"
#include "media/decode.h"
#include "media/format.h"
#include "ocr/check.h"

namespace foveal {

const PageMarkup* markup_of(const Engine& engine) { return find_markup(engine.page_markup()); }

PageReader::PageReader(Engine& engine, Request request, const std::atomic<bool>& stopping)
    : engine_(engine), request_(std::move(request)), stopping_(stopping), markup_(markup_of(engine)) {
  if (markup_ == nullptr && request_.messages.empty()) {
    refuse("this model was not trained to transcribe pages; use {}, or give a `prompt` of your own", kModelForPages);
  }
  if (markup_ == nullptr) markup_ = &markup_for_own_prompts();
  if (request_.messages.empty()) request_.messages = {{.role = "user", .content = {std::string(markup_->prompt)}}};
  if (request_.sampling.skip_special_tokens || binds_answer(request_)) {
    refuse("a page is read in the model's own markup, so leave out `skip_special_tokens` and any schema");
  }
  request_.fallback_max_tokens = request_.fallback_max_tokens.value_or(kMostJobTokens);
  request_.split_reasoning = true;
  if (!request_.sampling.temperature && !has_filter(request_.sampling)) request_.sampling.temperature = 0;
}

Result PageReader::ask(const Media& file, std::uint64_t seed) const {
  Request request = request_;
  request.sampling.seed = seed;
  // A model that was trained on whole pages may have failed because this one was trimmed.
  if (file.redrawn) request.trim_margins = false;
  std::vector<Part>& content = request.messages.back().content;
  content.emplace(content.begin(), file);
  Stream stream = engine_.submit(request);
  return await_result(stream, stopping_);
}

OcrPage PageReader::read(const Media& file, std::uint64_t seed) const {
  if (file.bytes && detect_format(*file.bytes) == Format::kRecording) {
    refuse("{} is video or sound, and has no pages to read; name a PDF or a picture", file.name);
  }
  const TextLayer layer = text_layer_of(file);
  CheckedPage first = check_page(ask(file, seed), markup_->parse, layer);
  first.page.page = file.page;
  if (first.page.flag.empty() || !is_pdf(file)) return std::move(first.page);

  Media redrawn = file;
  redrawn.redrawn = true;
  std::optional<CheckedPage> second;
  try {
    second = check_page(ask(redrawn, seed), markup_->parse, layer);
  } catch (const InputError& error) {
    first.page.result.notices.push_back(fmt::format("the second try failed: {}", error.what()));
    return std::move(first.page);
  }
  second->page.page = file.page;
  return better_of(std::move(first), *std::move(second));
}

}  // namespace foveal
