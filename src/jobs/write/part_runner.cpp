#include "jobs/write/part_runner.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>

#include "base/budget.h"
#include "base/interrupt.h"
#include "base/parallel.h"

namespace robospool {
namespace {

/// An episode between being read and being written.
struct Flight {
  int64_t number = 0;
  int64_t weight = 0;
  Budget::Entry claim;
  Episode episode;
  std::vector<EpisodeCoder::CameraWork> cameras;
  /// The reading, and then each piece of each camera.
  size_t steps_left = 1;
};

struct OpenPart {
  PartRecord record;
  std::unique_ptr<PartWriter> writer;
  int64_t episodes_started = 0;
  /// In the order in which they must be written.
  std::deque<Flight> flights;
  bool is_being_written = false;

  bool has_more() const { return episodes_started < record.receipt.part.episode_count; }
};

struct PieceTask {
  OpenPart* part;
  Flight* flight;
  size_t camera;
  size_t piece;
};

using Lock = std::unique_lock<std::mutex>;

template <typename Work>
void unlocked(Lock& lock, const Work& work) {
  lock.unlock();
  work();
  lock.lock();
}

/// One mutex guards the bookkeeping. The work itself is done with it released.
class PartRunner {
 public:
  PartRunner(const std::vector<Part>& parts, const PartTools& tools, const Resources& resources, Progress& progress)
      : unopened_(parts.begin(), parts.end()), tools_(tools), resources_(resources), progress_(progress) {}

  void work() {
    Lock lock(mutex_);
    try {
      while (!failed_ && !(unopened_.empty() && open_.empty())) {
        check_interrupt();
        if (!code_a_piece(lock) && !start_an_episode(lock)) changed_.wait(lock);
      }
    } catch (...) {
      if (!lock.owns_lock()) lock.lock();
      failed_ = true;
      changed_.notify_all();
      throw;
    }
  }

 private:
  bool code_a_piece(Lock& lock) {
    if (pieces_.empty()) return false;
    const PieceTask task = pieces_.front();
    pieces_.pop_front();
    unlocked(lock, [&] { tools_.coder.do_piece(task.flight->cameras[task.camera], task.piece); });
    finish_step(lock, *task.part, *task.flight);
    return true;
  }

  /// The cameras take turns, so that a log which holds them all is read once from its start to its end.
  void queue_pieces(OpenPart& part, Flight& flight) {
    size_t most = 0;
    for (const EpisodeCoder::CameraWork& work : flight.cameras) most = std::max(most, work.piece_count);
    for (size_t piece = 0; piece < most; ++piece) {
      for (const EpisodeCoder::CameraWork& work : flight.cameras) {
        if (piece >= work.piece_count) continue;
        pieces_.push_back({&part, &flight, work.camera, piece});
        ++flight.steps_left;
      }
    }
  }

  /// The part to go on with: an idle one, else a new one, else the least busy.
  OpenPart* choose_part() {
    OpenPart* best = nullptr;
    for (OpenPart& part : open_) {
      if (part.has_more() && (best == nullptr || part.flights.size() < best->flights.size())) best = &part;
    }
    const bool has_room = static_cast<int>(open_.size()) < resources_.threads || best == nullptr;
    if ((best != nullptr && best->flights.empty()) || unopened_.empty() || !has_room) return best;
    OpenPart& part = open_.emplace_back();
    const std::vector<int64_t> zeros(tools_.coder.camera_count());
    part.record = {{unopened_.front()}, zeros, zeros};
    unopened_.pop_front();
    return &part;
  }

  bool start_an_episode(Lock& lock) {
    OpenPart* part = flight_count_ < 2 * resources_.threads ? choose_part() : nullptr;
    if (part == nullptr) return false;
    const int64_t number = part->record.receipt.part.first_episode + part->episodes_started;
    const int64_t weight = tools_.weigher.weigh(number);
    if (flight_count_ > 0 && flight_weight_ + weight > resources_.memory) return false;

    ++part->episodes_started;
    ++flight_count_;
    flight_weight_ += weight;
    Flight& flight = part->flights.emplace_back(Flight{number, weight});
    unlocked(lock, [&] {
      flight.claim = Budget::memory().claim(weight);
      flight.episode = within({.episode = number}, [&] { return tools_.dataset.read(number, {}); });
      flight.cameras = tools_.coder.begin(flight.episode, number);
    });
    queue_pieces(*part, flight);
    changed_.notify_all();
    finish_step(lock, *part, flight);
    return true;
  }

  /// Whoever makes a part's next episode ready writes it, and any that were waiting behind it.
  void finish_step(Lock& lock, OpenPart& part, Flight& flight) {
    if (--flight.steps_left > 0 || part.is_being_written) return;
    part.is_being_written = true;
    while (!part.flights.empty() && part.flights.front().steps_left == 0 && !failed_) {
      Flight& next = part.flights.front();
      unlocked(lock, [&] { write(part, next); });
      --flight_count_;
      flight_weight_ -= next.weight;
      part.flights.pop_front();
      changed_.notify_all();
    }
    part.is_being_written = false;
    if (part.has_more() || !part.flights.empty()) return;
    unlocked(lock, [&] { commit(part); });
    open_.remove_if([&](const OpenPart& other) { return &other == &part; });
    changed_.notify_all();
  }

  void write(OpenPart& part, Flight& flight) const {
    Receipt& receipt = part.record.receipt;
    if (!part.writer) {
      receipt.folder = tools_.folder.begin_part(receipt.part);
      part.writer = tools_.writer.begin_part(receipt.part, receipt.folder);
    }
    for (const EpisodeCoder::CameraWork& work : flight.cameras) {
      part.record.recoded[work.camera] += work.is_recoded ? 1 : 0;
      part.record.lead_in_frames[work.camera] += work.lead_in_frames;
    }
    const Episode episode = std::move(flight.episode);
    within({.episode = flight.number}, [&] { part.writer->add(episode); });
    receipt.lengths.push_back(episode.length);
    progress_.advance(1, episode.length);
  }

  void commit(OpenPart& part) const {
    part.record.receipt.detail = part.writer->close();
    part.writer.reset();
    tools_.folder.commit(part.record);
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Part> unopened_;
  std::list<OpenPart> open_;
  std::deque<PieceTask> pieces_;
  int flight_count_ = 0;
  int64_t flight_weight_ = 0;
  bool failed_ = false;

  const PartTools& tools_;
  const Resources& resources_;
  Progress& progress_;
};

}  // namespace

void run_parts(const std::vector<Part>& parts, const PartTools& tools, const Resources& resources, Progress& progress) {
  PartRunner runner(parts, tools, resources, progress);
  parallel_for(resources.threads, resources.threads, [&](int64_t) { runner.work(); });
  tools.folder.flush();
}

}  // namespace robospool
