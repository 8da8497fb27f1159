#include "backend/cpu/isa/x86.h"

namespace foveal::cpu {

constinit const Kernels kAvx2Kernels = make_kernels<PairDot, ByteDot, ValueDot>();

}  // namespace foveal::cpu
