#include "backend/cuda_module.h"

#include <dlfcn.h>

#include "base/error.h"

namespace foveal {

void* find_in_cuda_module(const char* name) {
  void* module = dlopen("libfoveal_cuda.so", RTLD_NOW);
  if (module == nullptr) {
    fail(
        "`device=cuda` cannot load its module ({}); install the CUDA toolkit and build foveal again, or use "
        "`device=cpu`",
        dlerror());
  }
  return dlsym(module, name);
}

}  // namespace foveal
