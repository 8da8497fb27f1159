#pragma once

#include "families/qwen3_omni/voice/config.h"

namespace foveal::qwen3_omni {

/// A turn starts with its mark, its role and a newline.
inline constexpr int kTurnHeaderTokens = 3;

/// Where the turn starts that the thinker is answering in. Refuses a prompt that has none.
int find_reply(const TextTokens& text, std::span<const TokenId> prompt);

/// The talker reads the user's turns, and neither the system's nor earlier replies.
struct UserTurns {
  UserTurns(const TextTokens& text, const Utterance& utterance);

  std::vector<TokenId> tokens;
  std::vector<Position> positions;  ///< As if the other turns had never been there.
  std::vector<int> taps;            ///< For each token, its row of the utterance's taps, or -1 if it is text.
  float next_position = 0;
};

}  // namespace foveal::qwen3_omni
