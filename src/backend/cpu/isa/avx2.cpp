#include "backend/cpu/isa/x86.h"

namespace foveal::cpu {

constinit const Kernels kAvx2Kernels = make_kernels<PairDot<std::int16_t>, PairDot<std::int8_t>, SevenBitDot>();

}  // namespace foveal::cpu
