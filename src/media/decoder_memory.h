#pragma once

#include "media/decode_report.h"
#include "platform/memory_budget.h"

namespace foveal {

/// What one decoder of pictures or video holds of the memory that all of them share, its child processes included.
/// Making one waits until that is free. A thread must hold only one at a time.
class DecoderMemory {
 public:
  DecoderMemory(std::int64_t bytes, const DecodeReport& report);

 private:
  MemoryBudget::Share share_;
};

}  // namespace foveal
