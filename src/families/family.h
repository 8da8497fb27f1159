#pragma once

#include <string_view>
#include <vector>

#include "base/model_files.h"
#include "checkpoint/gguf/translator.h"
#include "checkpoint/tensor_names.h"
#include "families/architecture.h"
#include "prompt/processor/processor.h"
#include "prompt/processor/transcription_format.h"
#include "text/answer_format.h"

namespace foveal {

/// All that foveal knows of one family of models. Each family's folder defines one, in its family.cpp.
struct Family {
  std::string_view name;
  std::vector<std::string_view> model_types;  ///< As config.json has them.

  /// Refuses by name whatever foveal would not compute as transformers does.
  Architecture (*read_config)(const Settings& config) = nullptr;
  TensorNames tensor_names;
  gguf::Translator gguf;
  /// Null in a family that reads only text. The tokenizer must outlive the result.
  Processor (*load_processor)(const ModelFiles& files, const Architecture& architecture,
                              const Tokenizer& tokenizer) = nullptr;
  AnswerFormat answer_format;
  PageFormat page_format;
  RetrievalFormat retrieval_format;
  TranscriptionFormat transcription_format;

  /// The release that is suggested to someone whose model cannot take a file of one of these kinds.
  std::string_view suggested_model;
  std::vector<MediaKind> suggested_for;
  bool speaks = false;  ///< That release does.
};

}  // namespace foveal
