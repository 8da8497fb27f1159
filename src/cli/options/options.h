#pragma once

#include "cli/command.h"

// The groups of options that several commands take. What the user gives is written to `to`.

namespace foveal {

/// With a short name completed.
std::string model_named(const std::string& value);
CommandOption& add_model(
    Command& command, Arguments& to,
    const char* help = "A folder, a GGUF file, a Hugging Face id (owner/name[:QUANT][@revision]), or a short name");
void add_files(Command& command, Arguments& to, const char* help);
void add_output_options(Command& command, Arguments& to);

/// --mmproj and --lora, which the engine's options include.
void add_part_options(Command& command, EngineOptions& to);
void add_engine_options(Command& command, Arguments& to);
Task task_named(const std::string& value);
void add_task_option(Command& command, Arguments& to);
void add_cache_options(Command& command, EngineOptions& to);

void add_think_options(Command& command, Arguments& to);
void add_conversation_options(Command& command, Arguments& to);
void add_schema_options(Command& command, Arguments& to);

void add_show_schema_option(Command& command, Arguments& to);
void add_retrieval_options(Command& command, Arguments& to);

void add_document_options(Command& command, Request& to);
void add_part_of_recording_options(Command& command, ClipOptions& to);
void add_speech_options(Command& command, SpeechArguments& to);
void add_voice_options(Command& command, Request& to);
/// Those for documents, and those for video and sound.
void add_media_options(Command& command, Request& to);
void add_sampling_options(Command& command, Sampling& to);

}  // namespace foveal
