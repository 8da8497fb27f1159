#include "cli/chat/turn.h"

#include "cli/answer.h"
#include "cli/interrupt.h"

namespace foveal {

ChatTurn take_turn(Engine& engine, const Request& request, PromptNotices said, const Speller& speller,
                   Console& console) {
  InterruptibleRequest running(engine, request, decoding_bar(console));
  ChatTurn turn;
  turn.result = follow(running.stream(), speller, console, /*print_text=*/true, [&](const std::string& notice) {
    // Each answer that is cut off is news, though the words are the same.
    if (!notice.starts_with("the answer ")) turn.notices.insert(notice);
    return said.extract(notice).empty();
  });
  return turn;
}

}  // namespace foveal
