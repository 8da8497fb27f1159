#include "backend/cpu/isa/x86.h"

namespace foveal::cpu {

constinit const Kernels kAvxVnniKernels = make_kernels<VnniPairDot, VnniByteDot, VnniValueDot>();

}  // namespace foveal::cpu
