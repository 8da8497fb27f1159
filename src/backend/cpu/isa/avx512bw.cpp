#include "backend/cpu/isa/x86.h"

namespace foveal::cpu {

constinit const Kernels kAvx512BwKernels = make_kernels<PairDot, ByteDot, ValueDot>();

}  // namespace foveal::cpu
