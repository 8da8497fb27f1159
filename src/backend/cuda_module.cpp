#include "backend/cuda_module.h"

#include "base/error.h"
#include "platform/shared_library.h"

namespace foveal {

void* find_in_cuda_module(const char* name) {
  const SharedLibrary module("libfoveal_cuda.so");
  if (!module.is_loaded()) {
    fail(
        "`device=cuda` cannot load its module ({}); build foveal from source with a CUDA toolkit that takes your "
        "compiler, or use `device=cpu`",
        module.error());
  }
  return module.find(name);
}

}  // namespace foveal
