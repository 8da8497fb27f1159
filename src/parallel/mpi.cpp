#include "parallel/mpi.h"

#include <dlfcn.h>

#include "foveal/ranks.h"
#include "platform/variables.h"

namespace foveal {

Launch describe_launch() {
  const auto number = [](const char* name, int otherwise) {
    const std::string value = variable({name});
    return value.empty() ? otherwise : static_cast<int>(std::strtol(value.c_str(), nullptr, 10));
  };
  return {number("OMPI_COMM_WORLD_RANK", 0), number("OMPI_COMM_WORLD_SIZE", 1), number("OMPI_COMM_WORLD_LOCAL_SIZE", 1),
          number("OMPI_COMM_WORLD_LOCAL_RANK", 0)};
}

std::unique_ptr<Communicator> join_mpi() {
  // Open MPI's own plugins look for its symbols globally.
  void* module = dlopen("libfoveal_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  if (module == nullptr) fail("cannot use MPI: {}; install libopenmpi-dev and build foveal again", dlerror());
  return std::unique_ptr<Communicator>(reinterpret_cast<Communicator* (*)()>(dlsym(module, "foveal_join_mpi"))());
}

}  // namespace foveal
