#include "platform/helper_pool.h"

#include <memory>
#include <utility>

namespace foveal {
namespace {

thread_local HelperPool* own_helpers = nullptr;

}  // namespace

HelperPool::Scope::Scope(HelperPool& pool) : outer_(std::exchange(own_helpers, &pool)) {}

HelperPool::Scope::~Scope() { own_helpers = outer_; }

void share_out(int tasks, const std::function<void(int)>& work) {
  // A lone task leaves the helpers free for what it shares out itself.
  if (tasks == 1 || own_helpers == nullptr || own_helpers->is_busy_.exchange(true)) {
    for (int task = 0; task < tasks; ++task) work(task);
    return;
  }
  const auto set_free = [](HelperPool* helpers) { helpers->is_busy_ = false; };
  const std::unique_ptr<HelperPool, decltype(set_free)> helpers(own_helpers);
  helpers->pool_.run(tasks, [&](int task, int /*thread*/) { work(task); });
}

}  // namespace foveal
