#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "foveal/engine.h"

namespace foveal {

/// One page, as a model has read it.
struct OcrPage {
  int page = 0;  ///< From 1, or 0 for a picture that is no document.
  std::string markdown;
  Result result;  ///< Of the try that was kept.
  /// From 0 to 1: how well the words agree with the PDF's own text. Empty where it has none that can be used.
  std::optional<double> text_layer_match;
  std::string flag;  ///< Why the page should not be trusted. Empty if nothing is known against it.
  int tries = 1;
};

struct OcrOptions {
  /// Its `pages`, `password`, `max_image_tokens`, `trim_margins` and `sampling` hold for each page. Decoding is greedy
  /// unless it says otherwise. If it has messages, they take the place of the model's own prompt.
  Request request = {.sampling = {.stop_loops = true}};
  int parallel = 16;  ///< How many pages are read at a time.
};

/// Reads each page of a PDF, a TIFF or a picture. A PDF's page that is flagged gets a second try, drawn another way.
/// `on_progress` is told several times a second what share of the pages is done. What it throws ends the call.
std::vector<OcrPage> ocr(Engine& engine, const Media& document, const OcrOptions& options = {},
                         const std::function<void(double)>& on_progress = {});

}  // namespace foveal
