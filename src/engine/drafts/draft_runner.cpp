#include "engine/drafts/draft_runner.h"

#include <algorithm>
#include <set>

namespace foveal {

DraftRunner::DraftRunner(Model& draft, CacheSize cache_size, int most_sequences, int vocabulary)
    : model_(draft),
      cache_(draft.make_cache({cache_size.tokens + round_up(most_sequences, kBlockUnit), cache_size.states})),
      first_spare_slot_(cache_size.tokens),
      lag_(draft.config().decoder.is_draft_head ? 1 : 0),
      width_(draft.config().decoder.width),
      vocabulary_(std::min(vocabulary, draft.config().decoder.logits())) {}

std::span<const float> DraftRunner::state_before(const ScheduledTokens& work) const {
  const auto found = kept_.find(work.request);
  if (found == kept_.end() || work.first <= found->second.first) return {};
  const std::span<const float> rows = found->second.rows;
  const std::size_t start = (work.first - 1 - found->second.first) * width_;
  return start < rows.size() ? rows.subspan(start, width_) : std::span<const float>();
}

int DraftRunner::guesses_asked(const Turn& turn) const {
  const auto found = guessed_.find(turn.work->request);
  return found == guessed_.end() ? 0 : found->second;
}

void DraftRunner::add(const Turn& turn, const ScheduledTokens& part) { turn.generation->add_to(batch_, part, lag_); }

// A head's first row may lie at the end of a block that sequences share. Only one of them may write there.
void DraftRunner::part_shared_slots() {
  std::set<int> written;
  for (int spare = first_spare_slot_; const SequenceRows& sequence : batch_.sequences) {
    if (int& slot = batch_.slots[sequence.first_row]; !written.insert(slot).second) slot = spare++;
  }
}

Tensor DraftRunner::forward() {
  if (is_head()) part_shared_slots();
  // A smaller model has no use for the larger one's encodings, and may lack some of its added tokens.
  if (!is_head()) batch_.media.clear();
  const int known = model_.config().decoder.vocabulary;
  std::ranges::replace_if(batch_.tokens, [&](TokenId token) { return token >= known; }, 0);
  batch_.hidden = inputs_;
  const Tensor hidden = model_.forward(batch_, *cache_);
  batch_.clear();
  inputs_.clear();
  return hidden;
}

void DraftRunner::read_guesses(Tensor hidden, std::span<const Turn> turns, int index) {
  outputs_.resize(hidden.size());
  model_.backend().download(hidden, outputs_);
  const Tensor logits = model_.compute_logits(hidden);
  logits_.resize(logits.size());
  model_.backend().download(logits, logits_);
  for (std::span<const float> rest = logits_; const Turn& turn : turns) {
    turn.generation->drafts().fill(index, likeliest(rest.first(vocabulary_), 1).front().id);
    rest = rest.subspan(logits.columns);
  }
}

int DraftRunner::guess(std::span<const Turn> turns) {
  guessed_.clear();
  batch_.clear();
  inputs_.clear();
  std::vector<Turn> asking;
  for (const Turn& turn : turns) {
    const std::span<const Guess> guesses = turn.generation->drafts().guesses();
    if (guesses.empty() || guesses.front().token != Guess::kAskModel) continue;
    asking.push_back(turn);
    guessed_[turn.work->request] = turn.work->guesses;
  }
  // Those that need the most passes come first, so that each keeps its row from pass to pass.
  std::ranges::stable_sort(asking, std::greater(), [](const Turn& turn) { return turn.work->guesses; });

  outputs_.assign(asking.size() * width_, 0);
  for (std::size_t row = 0; row < asking.size(); ++row) {
    std::ranges::copy(state_before(*asking[row].work), &outputs_[row * width_]);
  }
  int made = 0;
  for (int index = 0; !asking.empty(); ++index) {
    for (const Turn& turn : asking) add(turn, turn.work->part(index, 1, 1));
    if (is_head()) inputs_.assign(outputs_.data(), outputs_.data() + asking.size() * width_);
    read_guesses(forward(), asking, index);
    made += static_cast<int>(asking.size());
    std::erase_if(asking, [&](const Turn& turn) { return turn.work->guesses == index + 1; });
  }
  return made;
}

// The rows that made guesses are computed again, now from the model's hidden states and not from the head's own.
void DraftRunner::add_for_head(const Turn& turn, std::span<const float> hidden) {
  const ScheduledTokens& work = *turn.work;
  const std::span<const float> before = state_before(work);
  const int skipped = before.empty() ? 1 : 0;
  if (work.count > skipped) add(turn, work.part(skipped, work.count - skipped, 0));
  inputs_.insert(inputs_.end(), before.begin(), before.end());
  inputs_.insert(inputs_.end(), hidden.data(), hidden.data() + hidden.size() - width_);

  const std::span<const float> last = hidden.last((work.guesses + 1) * width_);
  kept_[work.request] = {work.end() - work.guesses - 1, {last.begin(), last.end()}};
}

void DraftRunner::follow(std::span<const Turn> turns, std::span<const float> hidden) {
  for (const Turn& turn : turns) {
    if (is_head()) {
      add_for_head(turn, hidden.first(turn.work->count * width_));
      hidden = hidden.subspan(turn.work->count * width_);
    } else {
      const int done = guesses_asked(turn);
      add(turn, turn.work->part(done, turn.work->count - done, 0));
    }
  }
  if (batch_.rows() > 0) forward();
}

}  // namespace foveal
