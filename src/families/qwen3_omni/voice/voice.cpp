#include "families/qwen3_omni/voice/voice.h"

#include "parallel/solo.h"

namespace foveal::qwen3_omni {
namespace {

constexpr int kPrefillRows = 512;
constexpr int kOpeningRows = 9;
/// More frames share a reading of the vocoder's weights, but are heard later.
constexpr std::size_t kMostFramesInAPiece = 6;

/// The reply's turn, which starts in the prompt and goes on as the thinker writes.
class ReplyText {
 public:
  ReplyText(const TextTokens& text, const Utterance& utterance)
      : text_(text), utterance_(utterance), start_(utterance.prompt.subspan(find_reply(text, utterance.prompt))) {}

  /// Padding in the place of a token that is still to come would change the speech.
  bool is_awaited(std::size_t place) const { return place >= size() && !utterance_.is_text_whole; }
  bool is_empty() const { return size() == kTurnHeaderTokens; }

  /// After the reply come one mark of its end, and then padding for ever.
  TokenId operator[](std::size_t place) const {
    if (place >= size()) return place == size() ? text_.end : text_.pad;
    return place < start_.size() ? start_[place] : utterance_.text[place - start_.size()];
  }

 private:
  std::size_t size() const { return start_.size() + utterance_.text.size(); }

  const TextTokens& text_;
  const Utterance& utterance_;
  std::span<const TokenId> start_;
};

}  // namespace

OmniVoice::OmniVoice(const TalkerConfig& talker, const Code2WavConfig& code2wav, const DecoderConfig& thinker,
                     const Weights& weights)
    : config_(talker),
      talker_(talker, thinker, weights),
      predictor_(talker, weights),
      code2wav_(code2wav, weights.as(WeightRole::kVocoder) / "code2wav") {}

Job OmniVoice::speak(Backend& backend, Arena& arena, Utterance& utterance) const {
  Step s{.backend = backend, .arena = arena, .ranks = solo()};
  const ReplyText reply(config_.text, utterance);
  std::size_t place = kTurnHeaderTokens;
  while (reply.is_awaited(place)) co_yield 0;
  if (reply.is_empty()) co_return;

  const UserTurns turns(config_.text, utterance);
  const int turn_rows = static_cast<int>(turns.tokens.size());
  DecoderSequence talking = talker_.start(backend, turn_rows + kOpeningRows + utterance.most_frames);
  for (int first = 0; first < turn_rows; first += kPrefillRows) {
    const Interval part{first, std::min(kPrefillRows, turn_rows - first)};
    talking.extend(s, talker_.embed_turns(s, turns, part, utterance.taps),
                   std::span(turns.positions).subspan(part.first, part.count));
    co_yield 0;
  }

  const std::array reply_start = {reply[0], reply[1], reply[2], reply[place]};
  Tensor hidden = talking.extend(s, talker_.embed_opening(s, reply_start, utterance.voice),
                                 in_line(turns.next_position, kOpeningRows));

  DecoderSequence predicting = predictor_.start(backend);
  Code2Wav::State sounding = code2wav_.start(backend);
  const Buffer frame(backend, 1, config_.decoder.width);
  std::size_t sounded = 0;
  const auto sound_frames = [&] {
    code2wav_.decode(s, sounding, std::span(utterance.frames).subspan(sounded), utterance.samples);
    sounded = utterance.frames.size();
  };
  for (;;) {
    std::vector<float> logits = talker_.first_code_logits(s, hidden);
    const TokenId code = utterance.choose(0, logits);
    utterance.is_cut = code != config_.end && std::ssize(utterance.frames) == utterance.most_frames;
    if (code == config_.end || utterance.is_cut) break;
    utterance.frames.push_back({code});
    backend.copy(talker_.embed_codes(s, {&code, 1}), frame.tensor());
    predictor_.complete(s, predicting, hidden, frame.tensor(), utterance);
    // The first frame is heard at once, and the pieces then double.
    if (utterance.frames.size() - sounded >= std::min(sounded, kMostFramesInAPiece)) sound_frames();

    ++place;
    do co_yield 0;
    while (reply.is_awaited(place));
    const TokenId token = reply[place];
    backend.add(talker_.embed_text(s, {&token, 1}), frame.tensor());
    hidden = talking.extend(s, frame.tensor());
  }
  if (sounded < utterance.frames.size()) sound_frames();
}

}  // namespace foveal::qwen3_omni
