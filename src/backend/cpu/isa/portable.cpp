#include "backend/cpu/isa/portable.h"

namespace foveal::cpu {

constinit const Kernels kPortableKernels =
    make_kernels<FloatDot<Portable<4>, std::int16_t, 2, 2>, FloatDot<Portable<4>, std::int8_t, 2, 2>>();

}  // namespace foveal::cpu
