#include "helpers.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace bnglove {

using Clock = std::chrono::steady_clock;
constexpr auto kStayAwake = std::chrono::microseconds(300);
constexpr auto kLinger = std::chrono::seconds(1);

// Never destroyed: helpers may outlive static objects. The child of a fork has none of the
// parent's threads and perhaps a held lock, so it starts over with a new pool.
struct Invitation::Pool {
  static Pool& current() {
    static Pool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
      return new Pool;
    }();
    return *pool;
  }

  void serve() {
    while (const std::shared_ptr<Job> job = next_job()) job->assist();
  }

  // Null when the helper should end.
  std::shared_ptr<Job> next_job() {
    const auto bedtime = Clock::now() + kStayAwake;
    while (!has_seats && Clock::now() < bedtime) std::this_thread::yield();

    std::unique_lock<std::mutex> lock(mutex);
    if (!seat_opened.wait_for(lock, kLinger, [this] { return !seats.empty(); })) {
      --n_threads;
      return nullptr;
    }
    std::shared_ptr<Job> job = std::move(seats.back());
    seats.pop_back();
    has_seats = !seats.empty();
    return job;
  }

  std::mutex mutex;
  std::condition_variable seat_opened;
  std::vector<std::shared_ptr<Job>> seats;  // a job, once for each helper that it still wants
  std::atomic<bool> has_seats{false};
  std::size_t n_threads = 0;
  std::size_t n_invited = 0;  // over all living invitations
};

Invitation::Invitation(std::shared_ptr<Job> job, std::size_t n_helpers)
    : pool_(Pool::current()), job_(std::move(job)), n_helpers_(n_helpers) {
  if (n_helpers == 0) return;
  {
    const std::lock_guard<std::mutex> lock(pool_.mutex);
    pool_.seats.insert(pool_.seats.end(), n_helpers, job_);
    pool_.n_invited += n_helpers;
    try {
      for (; pool_.n_threads < pool_.n_invited; ++pool_.n_threads) {
        std::thread(&Pool::serve, &pool_).detach();
      }
    } catch (const std::system_error&) {
      // The system has no more threads. The caller does whatever work no helper takes.
    }
  }
  pool_.has_seats = true;
  pool_.seat_opened.notify_all();
}

Invitation::~Invitation() {
  if (n_helpers_ == 0) return;
  const std::lock_guard<std::mutex> lock(pool_.mutex);
  pool_.seats.erase(std::remove(pool_.seats.begin(), pool_.seats.end(), job_), pool_.seats.end());
  pool_.has_seats = !pool_.seats.empty();
  pool_.n_invited -= n_helpers_;
}

}  // namespace bnglove
