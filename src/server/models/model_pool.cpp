#include "server/models/model_pool.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "base/units.h"
#include "platform/memory.h"

namespace foveal::server {
namespace {

bool is_healthy(const Engine& engine) {
  try {
    engine.check_health();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void add_counts(const Statistics& more, Statistics& sum) {
  sum.preemptions += more.preemptions;
  sum.encoder_cache_hits += more.encoder_cache_hits;
  sum.encoder_cache_misses += more.encoder_cache_misses;
}

}  // namespace

struct ModelPool::Slot {
  using Clock = std::chrono::steady_clock;

  /// Ranks that mpirun started end with their engine, so that can never be loaded again.
  bool must_stay() const { return model->options.tensor_parallel > 1 && !model->options.takes_turns; }
  double seconds_left() const {
    return must_stay() ? INFINITY
                       : keep_s - (leases > 0 ? 0 : std::chrono::duration<double>(Clock::now() - last_use).count());
  }
  bool takes_requests() const { return engine && !is_leaving && !is_broken; }
  bool is_due() const { return engine && leases == 0 && (!takes_requests() || seconds_left() <= 0); }

  CatalogEntry model;
  std::unique_ptr<Engine> engine;
  double keep_s = 0;
  int leases = 0;
  Clock::time_point last_use = Clock::now();
  bool is_leaving = false;
  bool is_broken = false;
};

ModelPool::Lease::~Lease() {
  const std::scoped_lock lock(pool_.mutex_);
  pool_.release(slot_);
}

Engine& ModelPool::Lease::engine() const { return *slot_.engine; }

ModelPool::ModelPool(std::int64_t budget, double keep_s, Log log)
    : budget_(budget), keep_s_(keep_s), log_(std::move(log)), keeper_(std::bind_front(&ModelPool::keep, this)) {}

ModelPool::~ModelPool() = default;

ModelPool::Slot& ModelPool::slot_of(const CatalogEntry& model) {
  const auto found = std::ranges::find(slots_, model, &Slot::model);
  return found != slots_.end() ? *found : slots_.emplace_back(Slot{.model = model, .keep_s = keep_s_});
}

void ModelPool::adopt(const CatalogEntry& model, Engine engine) {
  const std::scoped_lock lock(mutex_);
  slot_of(model).engine = std::make_unique<Engine>(std::move(engine));
  ++unloaded_.loads;
  announce();
}

void ModelPool::announce() {
  ++changes_;
  changed_.notify_all();
}

void ModelPool::release(Slot& slot) {
  slot.last_use = Slot::Clock::now();
  // One of several gets a fresh start, as a server of one model does when it is restarted.
  if (slot.model->options.takes_turns && !is_healthy(*slot.engine)) slot.is_broken = true;
  if (--slot.leases == 0) announce();
}

ModelPool::Lease ModelPool::lease(const CatalogEntry& model, std::optional<double> keep_s,
                                  const std::function<void()>& on_waiting) {
  constexpr std::chrono::milliseconds kLookAgain(50);
  std::unique_lock lock(mutex_);
  Slot& slot = slot_of(model);
  Waiter waiter{&slot};
  waiters_.push_back(&waiter);
  grant_all();
  if (!waiter.is_granted) {
    // The keeper may be slow to wake, and later requests must not slip in before this one meanwhile.
    make_room(first_wanted());
    announce();
  }
  try {
    while (!waiter.is_granted) {
      lock.unlock();
      on_waiting();
      lock.lock();
      changed_.wait_for(lock, kLookAgain, [&] { return waiter.is_granted || waiter.failure; });
      if (waiter.failure) std::rethrow_exception(waiter.failure);
    }
  } catch (...) {
    if (!lock) lock.lock();
    waiters_.remove(&waiter);
    waiter.is_granted ? release(slot) : announce();
    throw;
  }
  slot.keep_s = keep_s.value_or(slot.keep_s);
  return {*this, slot};
}

void ModelPool::unload(const CatalogEntry& model) {
  const std::scoped_lock lock(mutex_);
  if (Slot& slot = slot_of(model); slot.engine) slot.keep_s = 0;
  announce();
}

void ModelPool::grant_all() {
  waiters_.remove_if([](Waiter* waiter) {
    waiter->is_granted = waiter->slot->takes_requests();
    waiter->slot->leases += waiter->is_granted ? 1 : 0;
    return waiter->is_granted;
  });
}

ModelPool::Slot* ModelPool::first_wanted() const {
  const auto first = std::ranges::find_if(waiters_, [](const Waiter* waiter) { return !waiter->slot->engine; });
  return first != waiters_.end() ? (*first)->slot : nullptr;
}

bool ModelPool::make_room(const Slot* wanted) {
  std::vector<Slot*> loaded;
  std::int64_t excess = wanted != nullptr ? wanted->model->served.bytes - budget_ : -budget_;
  for (Slot& slot : slots_) {
    if (!slot.engine) continue;
    loaded.push_back(&slot);
    excess += slot.model->served.bytes;
  }
  // Idle ones go first. A busy one that was chosen stays chosen, or none might ever come to rest.
  std::ranges::sort(loaded, {},
                    [](const Slot* slot) { return std::tuple(slot->leases > 0, !slot->is_leaving, slot->last_use); });
  for (Slot* slot : loaded) {
    slot->is_leaving = excess > 0;
    if (slot->is_leaving) excess -= slot->model->served.bytes;
  }
  // A large one may have made the small ones before it needless.
  for (Slot* slot : std::views::reverse(loaded)) {
    if (!slot->is_leaving || excess + slot->model->served.bytes > 0) continue;
    slot->is_leaving = false;
    excess += slot->model->served.bytes;
  }
  return std::ranges::any_of(loaded, &Slot::is_leaving);
}

void ModelPool::keep(const std::stop_token& stop) {
  constexpr double kLongestSleepS = 3600;
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    Slot* wanted = first_wanted();
    const bool has_room = !make_room(wanted);
    grant_all();
    changed_.notify_all();
    if (const auto due = std::ranges::find_if(slots_, &Slot::is_due); due != slots_.end()) {
      unload(*due, lock);
    } else if (wanted != nullptr && has_room) {
      load(*wanted, lock, stop);
    } else {
      double seconds = kLongestSleepS;
      for (const Slot& slot : slots_) {
        if (slot.engine && slot.leases == 0) seconds = std::min(seconds, slot.seconds_left());
      }
      changed_.wait_for(lock, stop, std::chrono::duration<double>(seconds),
                        [this, seen = changes_] { return changes_ != seen; });
    }
  }
}

void ModelPool::load(Slot& slot, std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
  const CatalogModel& model = *slot.model;
  std::unique_ptr<Engine> engine;
  std::exception_ptr failure;
  lock.unlock();
  try {
    const Stopwatch stopwatch;
    engine = std::make_unique<Engine>(model.folder, model.options, [&](double /*fraction*/) {
      if (stop.stop_requested()) fail("the server is stopping");
    });
    for (const std::string& notice : engine->notices())
      log_(fmt::format("{}: {}", model.served.name, Speller().spell(notice)));
    log_(fmt::format("Loaded {} in {:.2f} s, with a context of {} tokens in at most {}", model.served.name,
                     stopwatch.milliseconds() / 1000, engine->context(), format_bytes(model.served.bytes)));
  } catch (const std::exception& error) {
    // Whatever the cause, it is not the client's.
    failure = std::make_exception_ptr(Error(fmt::format("{} failed to load: {}", model.served.name, error.what())));
  }
  lock.lock();
  slot.engine = std::move(engine);
  slot.keep_s = keep_s_;
  slot.last_use = Slot::Clock::now();
  unloaded_.loads += failure ? 0 : 1;
  // They are served before the next model is considered, which would otherwise find this one idle.
  grant_all();
  waiters_.remove_if([&](Waiter* waiter) { return waiter->slot == &slot && (waiter->failure = failure); });
}

void ModelPool::unload(Slot& slot, std::unique_lock<std::mutex>& lock) {
  std::unique_ptr<Engine> engine = std::move(slot.engine);
  const char* reason = slot.is_leaving ? "to make room" : "as it was idle";
  if (slot.is_broken) reason = "as it can answer no more";
  slot.is_leaving = slot.is_broken = false;
  add_counts(engine->statistics(), unloaded_.engines);
  lock.unlock();
  engine.reset();
  return_free_memory();
  log_(fmt::format("Unloaded {}, {}", slot.model->served.name, reason));
  lock.lock();
}

std::optional<std::int64_t> ModelPool::loaded_until(const CatalogEntry& model) {
  constexpr double kCenturyS = 100 * 365.25 * 86400;
  const std::scoped_lock lock(mutex_);
  const Slot& slot = slot_of(model);
  if (!slot.engine || slot.is_due()) return {};
  return std::time(nullptr) + std::llround(std::min(slot.seconds_left(), kCenturyS));
}

ModelPool::Totals ModelPool::totals() {
  const std::scoped_lock lock(mutex_);
  Totals totals = unloaded_;
  Statistics& sum = totals.engines;
  sum.waiting = static_cast<int>(waiters_.size());
  for (const Slot& slot : slots_) {
    if (!slot.engine) continue;
    const Statistics own = slot.engine->statistics();
    add_counts(own, sum);
    sum.running += own.running;
    sum.waiting += own.waiting;
    sum.kv_bytes += own.kv_bytes;
    sum.kv_capacity_bytes += own.kv_capacity_bytes;
    sum.prefix_cache_bytes += own.prefix_cache_bytes;
    sum.encoder_cache_bytes += own.encoder_cache_bytes;
    ++totals.loaded;
    totals.bytes += slot.model->served.bytes;
  }
  return totals;
}

void ModelPool::check_health() {
  const std::scoped_lock lock(mutex_);
  for (const Slot& slot : slots_) {
    if (slot.engine && !slot.model->options.takes_turns) slot.engine->check_health();
  }
}

}  // namespace foveal::server
