#include "parallel.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "causalgp/runtime.hpp"
#include "cores.hpp"
#include "linalg/routines.hpp"

namespace causalgp {

using SteadyClock = std::chrono::steady_clock;

struct Execution::State {
  int threads = 1;
  Poll poll;
  std::thread::id owner = std::this_thread::get_id();
  SteadyClock::time_point last_poll = SteadyClock::now();
  std::atomic<int> evaluations{0};
  std::atomic<bool> stopped{false};
  std::exception_ptr stop_cause;  // Written once, before `stopped`.
};

namespace {

constexpr auto kPollInterval = std::chrono::milliseconds(50);
// Waking a sleeping thread costs about as much as a small task, so threads watch for work this long first.
constexpr auto kSpinTime = std::chrono::microseconds(100);

thread_local Execution::State* current_execution = nullptr;
thread_local int current_depth = 0;

void poll_if_due(Execution::State& state) {
  if (!state.poll || state.owner != std::this_thread::get_id() || state.stopped ||
      SteadyClock::now() - state.last_poll < kPollInterval) {
    return;
  }
  try {
    state.poll(state.evaluations);
  } catch (...) {
    state.stop_cause = std::current_exception();
    state.stopped = true;
  }
  state.last_poll = SteadyClock::now();
}

void throw_if_stopped(Execution::State& state) {
  poll_if_due(state);
  if (state.stopped) std::rethrow_exception(state.stop_cause);
}

struct Loop {
  const std::function<void(std::ptrdiff_t)>& task;
  std::ptrdiff_t count;
  Execution::State* execution;
  int depth;
  std::ptrdiff_t started = 0;
  std::ptrdiff_t finished = 0;
  std::exception_ptr error = nullptr;
};

class Pool {
 public:
  // Never destroyed, since its threads outlive main. A forked child has none of them, so it starts afresh.
  static Pool& of_this_process() {
    static std::atomic<Pool*> instance{nullptr};
    Pool* pool = instance;
    while (pool == nullptr || pool->process_ != getpid()) {
      auto fresh = std::make_unique<Pool>();
      if (instance.compare_exchange_strong(pool, fresh.get())) return *fresh.release();
    }
    return *pool;
  }

  void run(Loop& loop) {
    std::unique_lock lock(mutex_);
    for (; workers_ < loop.execution->threads - 1; ++workers_) {
      std::thread([this, rank = workers_ + 1] { serve(rank); }).detach();
    }
    open_.push_back(&loop);
    announce();
    while (loop.finished < loop.count) {
      Loop* next = loop.started < loop.count ? &loop : outermost([&](const Loop& other) {
        return other.execution == loop.execution && other.depth > loop.depth;
      });
      if (next != nullptr) {
        run_one(*next, lock);
      } else {
        await_news(lock, loop.execution);
      }
    }
  }

  // Holds the BLAS at one thread while any Execution is open, and returns its own setting: not positive
  // if it has none.
  int hold_blas() {
    const std::scoped_lock lock(blas_mutex_);
    if (blas_holders_ == 0) {
      const auto& swap = routines().swap_threads;
      blas_threads_ = swap ? swap(1) : 0;
    }
    ++blas_holders_;
    return blas_threads_;
  }

  void release_blas() {
    const std::scoped_lock lock(blas_mutex_);
    if (--blas_holders_ == 0 && routines().swap_threads) routines().swap_threads(blas_threads_);
  }

 private:
  template <typename Eligible>
  Loop* outermost(const Eligible& eligible) const {
    Loop* best = nullptr;
    for (Loop* loop : open_) {
      if (eligible(*loop) && (best == nullptr || loop->depth < best->depth)) best = loop;
    }
    return best;
  }

  [[noreturn]] void serve(int rank) {
    std::unique_lock lock(mutex_);
    while (true) {
      if (Loop* next = outermost([&](const Loop& loop) { return rank < loop.execution->threads; })) {
        run_one(*next, lock);
      } else {
        await_news(lock, nullptr);
      }
    }
  }

  void run_one(Loop& loop, std::unique_lock<std::mutex>& lock) {
    const std::ptrdiff_t index = loop.started++;
    if (loop.started == loop.count) open_.erase(std::find(open_.begin(), open_.end(), &loop));
    std::exception_ptr error = loop.error;
    lock.unlock();
    Execution::State* const outer_execution = std::exchange(current_execution, loop.execution);
    const int outer_depth = std::exchange(current_depth, loop.depth);
    try {
      throw_if_stopped(*loop.execution);
      if (!error) loop.task(index);
    } catch (...) {
      error = std::current_exception();
    }
    current_execution = outer_execution;
    current_depth = outer_depth;
    lock.lock();
    if (!loop.error) loop.error = std::move(error);
    if (++loop.finished == loop.count) announce();
  }

  void announce() {
    ++news_;
    wake_.notify_all();
  }

  // Returns when a loop opens or ends, or, for a thread that waits on `execution`, when a poll is due.
  void await_news(std::unique_lock<std::mutex>& lock, Execution::State* execution) {
    const std::uint64_t seen = news_;
    const auto has_news = [&] { return news_ != seen; };
    lock.unlock();
    if (execution != nullptr) poll_if_due(*execution);
    for (const auto end = SteadyClock::now() + kSpinTime; !has_news() && SteadyClock::now() < end;) {
      std::this_thread::yield();
    }
    lock.lock();
    if (execution != nullptr) {
      wake_.wait_for(lock, kPollInterval, has_news);
    } else {
      wake_.wait(lock, has_news);
    }
  }

  const pid_t process_ = getpid();
  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<std::uint64_t> news_{0};
  std::vector<Loop*> open_;
  int workers_ = 0;
  std::mutex blas_mutex_;
  int blas_holders_ = 0;
  int blas_threads_ = 0;
};

int default_threads(int blas_threads) {
  const int cores = available_cores();
  return std::min(cores, blas_threads > 0 ? blas_threads : environment_threads().value_or(cores));
}

}  // namespace

Execution::Execution(int threads, Poll poll) {
  if (current_execution != nullptr) return;
  state_ = std::make_unique<State>();
  const int blas_threads = Pool::of_this_process().hold_blas();
  state_->threads = threads > 0 ? threads : default_threads(blas_threads);
  state_->poll = std::move(poll);
  current_execution = state_.get();
}

Execution::~Execution() {
  if (!state_) return;
  current_execution = nullptr;
  Pool::of_this_process().release_blas();
}

void parallel_for(std::ptrdiff_t count, const std::function<void(std::ptrdiff_t)>& task) {
  const Execution execution;
  if (count <= 1 || current_execution->threads == 1) {
    for (std::ptrdiff_t index = 0; index < count; ++index) {
      throw_if_stopped(*current_execution);
      task(index);
    }
    return;
  }
  Loop loop{task, count, current_execution, current_depth + 1};
  Pool::of_this_process().run(loop);
  if (loop.error) std::rethrow_exception(loop.error);
  throw_if_stopped(*current_execution);
}

void stop_if_asked() {
  if (current_execution != nullptr) throw_if_stopped(*current_execution);
}

void count_evaluation() {
  if (current_execution != nullptr) ++current_execution->evaluations;
}

}  // namespace causalgp
