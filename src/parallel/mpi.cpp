#include "parallel/mpi.h"

#include "foveal/ranks.h"
#include "platform/shared_library.h"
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
  const SharedLibrary module("libfoveal_mpi.so", SharedLibrary::Symbols::kGlobal);
  if (!module.is_loaded()) fail("cannot use MPI: {}; install libopenmpi-dev and build foveal again", module.error());
  return std::unique_ptr<Communicator>(reinterpret_cast<Communicator* (*)()>(module.find("foveal_join_mpi"))());
}

}  // namespace foveal
