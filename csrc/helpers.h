// Helper threads, shared by all calls in the process. A new thread can wait milliseconds for
// a core of its own, which is a whole gradient, so helpers linger for a second between calls.
#pragma once

#include <cstddef>
#include <memory>

namespace bnglove {

class Job {
 public:
  virtual ~Job() = default;

  // Run by each helper that accepts. It may be run late, after the job was withdrawn.
  virtual void assist() = 0;
};

// Asks up to `n_helpers` threads to assist a job, for as long as this object lives.
class Invitation {
 public:
  Invitation(std::shared_ptr<Job> job, std::size_t n_helpers);
  ~Invitation();
  Invitation(const Invitation&) = delete;
  Invitation& operator=(const Invitation&) = delete;

 private:
  struct Pool;

  Pool& pool_;
  std::shared_ptr<Job> job_;
  std::size_t n_helpers_;
};

}  // namespace bnglove
