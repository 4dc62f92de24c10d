#include "threads/thread_pool.h"

#if !defined(_WIN32)
#include <pthread.h>
#endif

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
constexpr auto kSpinTime =
    std::chrono::microseconds(300);                     // covers Python's work between two calls
constexpr auto kIdleTimeout = std::chrono::seconds(1);  // then an idle worker ends

// Never destroyed: workers may outlive static objects. The child of a fork has none of the
// parent's threads and perhaps a held lock, so it starts over with a new pool.
struct WorkerRequest::ThreadPool {
  static ThreadPool& current() {
    static ThreadPool* pool = [] {
#if !defined(_WIN32)
      pthread_atfork(nullptr, nullptr, [] { pool = new ThreadPool; });
#endif
      return new ThreadPool;
    }();
    return *pool;
  }

  void serve() {
    while (const std::shared_ptr<Job> job = next_job()) job->work();
  }

  // Null when the worker should end.
  std::shared_ptr<Job> next_job() {
    const auto spin_end = Clock::now() + kSpinTime;
    while (!has_jobs && Clock::now() < spin_end) std::this_thread::yield();

    std::unique_lock<std::mutex> lock(mutex);
    if (!job_queued.wait_for(lock, kIdleTimeout, [this] { return !queue.empty(); })) {
      --n_threads;
      return nullptr;
    }
    std::shared_ptr<Job> job = std::move(queue.back());
    queue.pop_back();
    has_jobs = !queue.empty();
    return job;
  }

  std::mutex mutex;
  std::condition_variable job_queued;
  std::vector<std::shared_ptr<Job>> queue;  // a job, once for each worker that it still wants
  std::atomic<bool> has_jobs{false};
  std::size_t n_threads = 0;
  std::size_t n_requested = 0;  // over all living requests
};

WorkerRequest::WorkerRequest(std::shared_ptr<Job> job, std::size_t n_workers)
    : pool_(ThreadPool::current()), job_(std::move(job)), n_workers_(n_workers) {
  if (n_workers == 0) return;
  {
    const std::lock_guard<std::mutex> lock(pool_.mutex);
    pool_.queue.insert(pool_.queue.end(), n_workers, job_);
    pool_.n_requested += n_workers;
    try {
      for (; pool_.n_threads < pool_.n_requested; ++pool_.n_threads) {
        std::thread(&ThreadPool::serve, &pool_).detach();
      }
    } catch (const std::system_error&) {
      // The system has no more threads. The caller does whatever work no worker takes.
    }
  }
  pool_.has_jobs = true;
  pool_.job_queued.notify_all();
}

WorkerRequest::~WorkerRequest() {
  if (n_workers_ == 0) return;
  const std::lock_guard<std::mutex> lock(pool_.mutex);
  pool_.queue.erase(std::remove(pool_.queue.begin(), pool_.queue.end(), job_), pool_.queue.end());
  pool_.has_jobs = !pool_.queue.empty();
  pool_.n_requested -= n_workers_;
}

}  // namespace bnglove
