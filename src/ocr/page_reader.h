#pragma once

#include <atomic>

#include "engine/await_result.h"
#include "foveal/ocr.h"
#include "text/markdown/page.h"

namespace foveal {

/// Where nobody watches an answer, it needs a limit: it can run on without repeating itself, as when it counts.
inline constexpr int kMostJobTokens = 8192;

/// The markup that the engine's model writes, or null.
const PageMarkup* markup_of(const Engine& engine);

/// Asks a model for pages, checks the answers and tries again. Safe from several threads.
class PageReader {
 public:
  /// Refuses a model that has no prompt for pages, unless the request brings one.
  PageReader(Engine& engine, Request request, const std::atomic<bool>& stopping);

  /// The page of `file`, or its only picture.
  OcrPage read(const Media& file, std::uint64_t seed) const;

  const PageMarkup& markup() const { return *markup_; }

 private:
  Result ask(const Media& file, std::uint64_t seed) const;

  Engine& engine_;
  Request request_;
  const std::atomic<bool>& stopping_;
  const PageMarkup* markup_;
};

}  // namespace foveal
