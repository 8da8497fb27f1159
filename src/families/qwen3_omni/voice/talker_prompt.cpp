#include "families/qwen3_omni/voice/talker_prompt.h"

namespace foveal::qwen3_omni {

int find_reply(const TextTokens& text, std::span<const TokenId> prompt) {
  for (int place = static_cast<int>(prompt.size()) - kTurnHeaderTokens; place >= 0; --place) {
    if (prompt[place] != text.turn_start) continue;
    if (prompt[place + 1] == text.assistant) return place;
    break;
  }
  refuse("only an answer in the assistant's turn can be spoken, and the prompt does not end in one; leave out `raw`");
}

UserTurns::UserTurns(const TextTokens& text, const Utterance& utterance) {
  const int end = find_reply(text, utterance.prompt);
  bool is_users = false;
  float turn_position = 0;
  float left_out = 0;
  for (int place = 0; place < end; ++place) {
    const TokenId token = utterance.prompt[place];
    const auto [time, row, column] = utterance.positions[place];
    if (token == text.turn_start) {
      if (!is_users) left_out += time - turn_position;
      turn_position = time;
      is_users = utterance.prompt[place + 1] == text.user;
    }
    if (!is_users) continue;
    const auto tap = std::ranges::lower_bound(utterance.media, place);
    tokens.push_back(token);
    positions.push_back({time - left_out, row - left_out, column - left_out});
    taps.push_back(tap != utterance.media.end() && *tap == place ? static_cast<int>(tap - utterance.media.begin())
                                                                 : -1);
  }
  // The reply goes on from the last user's turn, which with a video's sound need not end at the furthest position.
  next_position = positions.empty() ? 0 : positions.back().time + 1;
}

}  // namespace foveal::qwen3_omni
