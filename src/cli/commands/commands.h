#pragma once

#include "cli/command.h"

namespace foveal {

// Each declares the command of its name, whose options write to `to`.

Command declare_run(Arguments& to);
Command declare_chat(Arguments& to);
Command declare_ocr(Arguments& to);
Command declare_transcribe(Arguments& to);
Command declare_embed(Arguments& to);
Command declare_batch(Arguments& to);
Command declare_export(Arguments& to);
Command declare_serve(Arguments& to);
Command declare_pull(Arguments& to);
Command declare_list(Arguments& to);
Command declare_rm(Arguments& to);
Command declare_info(Arguments& to);
Command declare_bench(Arguments& to);
Command declare_check(Arguments& to);
Command declare_completion(Arguments& to);
Command declare_decode(Arguments& to);
Command declare_vllm_decode(Arguments& to);

/// In the order of the help.
inline constexpr Command (*kCommands[])(Arguments&) = {
    declare_run,    declare_chat,  declare_ocr,        declare_transcribe, declare_embed,      declare_batch,
    declare_export, declare_serve, declare_pull,       declare_list,       declare_rm,         declare_info,
    declare_bench,  declare_check, declare_completion, declare_decode,     declare_vllm_decode};

}  // namespace foveal
