#pragma once

#include <condition_variable>
#include <list>
#include <thread>

#include "foveal/engine.h"
#include "server/models/catalog.h"

namespace foveal::server {

/// Loads models when they are asked for, within one budget of memory. Safe from several threads.
///
/// Those who wait for a model are served in the order of their coming. If there is no room for the first one's, the
/// models that must make room take no new requests, and are unloaded once their answers have ended.
class ModelPool {
  struct Slot;

 public:
  /// Keeps a model loaded.
  class Lease {
   public:
    Lease(ModelPool& pool, Slot& slot) : pool_(pool), slot_(slot) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    Engine& engine() const;

   private:
    ModelPool& pool_;
    Slot& slot_;
  };

  struct Totals {
    Statistics engines;
    int loaded = 0;
    std::int64_t bytes = 0;
    std::int64_t loads = 0;
  };

  /// A model that has been idle for `keep_s`, which may be infinite, is unloaded.
  ModelPool(std::int64_t budget, double keep_s, Log log);
  ~ModelPool();

  /// Takes a model that is loaded already.
  void adopt(const CatalogEntry& model, Engine engine);

  /// `keep_s` replaces the pool's, until the model is unloaded. `on_waiting` is called before any wait and then often,
  /// and may throw. Throws the cause if the model fails to load.
  Lease lease(const CatalogEntry& model, std::optional<double> keep_s, const std::function<void()>& on_waiting);
  /// As soon as it is idle.
  void unload(const CatalogEntry& model);

  /// In seconds since 1970, if it is loaded.
  std::optional<std::int64_t> loaded_until(const CatalogEntry& model);
  Totals totals();
  /// Throws the cause if a model that stays loaded can answer no more.
  void check_health();

 private:
  struct Waiter {
    Slot* slot;
    bool is_granted = false;
    std::exception_ptr failure;
  };

  Slot& slot_of(const CatalogEntry& model);
  /// Has the keeper look again.
  void announce();
  void release(Slot& slot);
  void keep(const std::stop_token& stop);
  /// The model of the first request that waits for one to be loaded, or null.
  Slot* first_wanted() const;
  /// Marks the models that must leave for the one that is wanted, which may be null, and says whether there are any.
  bool make_room(const Slot* wanted);
  void grant_all();
  void load(Slot& slot, std::unique_lock<std::mutex>& lock, const std::stop_token& stop);
  void unload(Slot& slot, std::unique_lock<std::mutex>& lock);

  const std::int64_t budget_;
  const double keep_s_;
  const Log log_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::uint64_t changes_ = 0;
  std::list<Slot> slots_;
  std::list<Waiter*> waiters_;
  Totals unloaded_;      ///< The counts of the engines that are gone.
  std::jthread keeper_;  ///< It alone loads and unloads, so the budget is never spent twice.
};

}  // namespace foveal::server
