#pragma once

namespace foveal::jobs {

/// The kinds of input that a job takes: `batch` all, `ocr` pages, and `transcribe` recordings.
enum class Takes { kAll, kPages, kRecordings };

}  // namespace foveal::jobs
