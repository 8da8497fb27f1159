#include "cli/own_shard.h"

#include "cli/values.h"
#include "foveal/ranks.h"
#include "platform/machine.h"
#include "platform/variables.h"
#include "runtime/ranks/launch.h"

namespace foveal {
namespace {

/// One of several, as its launcher numbers them.
struct Place {
  int number = 0;
  int first = 0;
  int count = 1;
};

std::optional<int> number_in(const char* name) {
  const std::string value = variable({name});
  return value.empty() ? std::nullopt : std::optional(parse_number<int>(name, value, {0, 1 << 20}));
}

std::optional<Place> place_in_array() {
  const std::optional<int> number = number_in("SLURM_ARRAY_TASK_ID");
  if (!number) return {};
  const int count = number_in("SLURM_ARRAY_TASK_COUNT").value_or(0);
  const int first = number_in("SLURM_ARRAY_TASK_MIN").value_or(0);
  const int last = number_in("SLURM_ARRAY_TASK_MAX").value_or(first + count - 1);
  // An array of only the tasks that failed would divide the job in another way than the first one did.
  if (first > 1 || last - first + 1 != count || *number < first || *number > last) {
    refuse(
        "--shard auto needs a Slurm array that counts up from 0 or 1 without gaps; submit it whole, or give --shard "
        "I/N");
  }
  return Place{*number, first, count};
}

/// A batch script has SLURM_PROCID too, though it runs only once. So only a step's own count is trusted.
std::optional<Place> place_among_processes() {
  for (const auto& [rank, size] : {std::pair("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
                                   {"PMI_RANK", "PMI_SIZE"},
                                   {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}) {
    const std::optional<int> number = number_in(rank);
    const std::optional<int> count = number_in(size);
    if (number && count && *number < *count) return Place{*number, 0, *count};
  }
  return {};
}

/// As part7.jsonl and part-007.jsonl do with 7.
bool ends_with_number(const std::filesystem::path& file, int number) {
  const std::string stem = file.stem().string();
  const std::string digits = stem.substr(stem.find_last_not_of("0123456789") + 1);
  return !digits.empty() && fmt::format("{:0{}}", number, digits.size()) == digits;
}

std::string output_of_shard(std::filesystem::path output, int number, int count) {
  return output.replace_filename(
      fmt::format("{}-{}-of-{}{}", output.stem().string(), number, count, output.extension().string()));
}

}  // namespace

void take_own_shard(Arguments& arguments) {
  const std::optional<Place> task = place_in_array();
  const std::optional<Place> process = place_among_processes();
  if (!task && !process) refuse("--shard auto finds neither mpirun nor a Slurm array or step; give --shard I/N");
  BatchArguments& batch = arguments.batch;
  if (batch.csv) refuse("every shard would write the same --csv; write it with `foveal export`, from all the shards");

  const Place outer = task.value_or(Place());
  const Place inner = process.value_or(Place());
  if (std::int64_t{outer.count} * inner.count > 1 << 20)
    refuse("--shard auto finds over a million shards; start fewer");
  // It is the number that Slurm shows, so `--shard I/N` can do one task's part again.
  const int number = inner.count == 1 ? outer.number : (outer.number - outer.first) * inner.count + inner.number;
  batch.shards = outer.count * inner.count;
  batch.shard = number % batch.shards;
  if (batch.output && !batch.output->empty()) {
    const bool is_named_by_script = inner.count == 1 && ends_with_number(*batch.output, number);
    if (!is_named_by_script) batch.output = output_of_shard(*batch.output, number, batch.shards);
  }

  const Launch launch = describe_launch();
  if (launch.ranks == 1) return;
  EngineOptions& engine = arguments.engine;
  if (engine.tensor_parallel != launch.ranks && engine.tensor_parallel != 1) {
    refuse("with --shard auto each of mpirun's processes runs the whole model; leave out --tensor-parallel");
  }
  engine.tensor_parallel = 1;
  if (engine.threads == 0) engine.threads = cores_of_this_process();
  if (engine.device == Device::kCpu) engine.memory_bytes = available_memory() / launch.ranks_on_this_machine;
}

}  // namespace foveal
