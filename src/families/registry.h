#pragma once

#include <span>

#include "families/family.h"

namespace foveal {

std::span<const Family* const> all_families();

/// The family of config.json's `model_type`. Refuses one that foveal does not have.
const Family& family_of(const Settings& config);

/// The family's processor, without the parts for which the model has no encoder or no settings.
Processor load_processor(const Family& family, const Architecture& architecture, const ModelFiles& files,
                         const Tokenizer& tokenizer);

/// What is suggested to someone whose model cannot transcribe pages.
inline constexpr std::string_view kModelForPages = "ibm-granite/granite-docling-258M or Qwen/Qwen3-VL-2B-Instruct";

/// How the answers of such a model are understood, if its user brings a prompt.
const PageMarkup& markup_for_own_prompts();

/// Null if no family writes it.
const PageMarkup* find_markup(std::string_view name);

/// What is suggested to someone whose model cannot hear.
inline constexpr std::string_view kModelForSpeech = "Qwen/Qwen3-ASR-0.6B";

/// Null if the family of that name cannot hear.
const TranscriptionFormat* find_transcription_format(std::string_view family_name);

}  // namespace foveal
