#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/speller.h"
#include "foveal/options.h"
#include "foveal/request.h"
#include "foveal/transcribe.h"
#include "jobs/takes.h"
#include "server/options.h"

namespace foveal {

/// What an item of a job is.
enum class Per { kPage, kFile, kPiece };

constexpr const char* name_of(Per per) {
  if (per == Per::kPiece) return "piece";
  return per == Per::kPage ? "page" : "file";
}

struct SpeechArguments {
  TranscriptFormat format = TranscriptFormat::kText;
  std::optional<std::string> language;
  std::optional<double> piece_seconds;
};

struct BatchArguments {
  std::optional<std::string> output;
  std::optional<Per> per;
  int shard = 0;
  int shards = 1;
  bool finds_shard = false;  ///< From `mpirun` or Slurm.
  int at_once = 16;
  bool mix = false;
  bool redo = false;
  jobs::Takes takes = jobs::Takes::kAll;

  std::optional<std::string> csv;
  std::optional<std::string> rows;
  std::optional<std::string> markdown;
};

struct CheckArguments {
  std::optional<std::string> reference;
  std::optional<std::string> python;
  double tolerance = 0.03;
};

/// What the command line says. Each command reads its own share.
struct Arguments {
  std::string model;
  std::vector<std::string> models;    ///< Of a command that takes several. `model` is the first.
  std::map<std::string, Task> tasks;  ///< Of some of those.
  std::vector<std::string> files;
  std::string weights;      ///< As typed, so it may be in Cloud Storage.
  std::string draft_model;  ///< As typed, so it may be a Hugging Face id.
  /// One request has no use for the caches, and they would falsify a benchmark.
  EngineOptions engine = {.prefix_cache_bytes = 0, .encoder_cache_bytes = 0};
  int cached_states = 0;  ///< For a model with recurrent layers, the prefix cache grows by the size of so many states.
  std::vector<std::string> words;  ///< All of them, for the commands that take MaxText's.
  Speller speller;  ///< For the library's errors and notices. It leaves the command line's own words as they are.

  Request request;  ///< Without its messages.
  std::optional<std::string> prompt;
  std::optional<std::string> system;
  std::optional<std::string> messages_file;
  std::optional<std::string> schema_file;
  bool hide_schema = false;
  bool show_schema = false;  ///< That of a request which brings its own.
  std::optional<std::string> prediction_file;
  std::optional<std::string> drawing_file;
  std::optional<std::string> speech_file;

  Embed embed;
  std::optional<std::string> instruction;
  bool truncate = false;

  server::Options server;
  BatchArguments batch;
  SpeechArguments speech;
  CheckArguments check;
  std::string shell;

  bool json = false;
  bool quiet = false;
  bool verbose = false;
  bool yes = false;

  int rounds = 3;
  std::optional<int> prompt_tokens;
  std::optional<int> cores;
  bool no_image = false;
  bool profile = false;
};

constexpr const char* name_of(Device device) {
  if (device == Device::kCuda) return "cuda";
  return device == Device::kCpu ? "cpu" : "reference";
}

}  // namespace foveal
