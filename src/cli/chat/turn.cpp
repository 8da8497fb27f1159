#include "cli/chat/turn.h"

#include "base/error.h"
#include "cli/answer.h"
#include "cli/interrupt.h"

namespace foveal {

ChatTurn take_turn(Engine& engine, const Request& request, PromptNotices said, const Speller& speller,
                   Console& console) {
  InterruptibleRequest running(engine, request, decoding_bar(console));
  ChatTurn turn;
  while (std::optional<Event> event = running.stream().next()) {
    if (const auto* notice = std::get_if<Notice>(&*event)) {
      // Each answer that is cut off is news, though the words are the same.
      if (!notice->text.starts_with("the answer ")) turn.notices.insert(notice->text);
      if (said.extract(notice->text).empty()) console.notice(speller.spell(notice->text));
    } else if (const auto* progress = std::get_if<Progress>(&*event)) {
      console.progress("Reading the prompt", progress->fraction);
    } else if (const auto* text = std::get_if<Text>(&*event)) {
      console.end_progress();
      console.print(text->text);
    } else {
      turn.result = std::get<Result>(*std::move(event));
    }
  }
  console.end_progress();
  console.end_line();
  return turn;
}

}  // namespace foveal
