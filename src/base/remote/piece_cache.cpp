// A file is cached as pieces, each the answer to one range request on a thread of its own. A read asks for the pieces
// that it lacks and waits for them. One that continues an earlier read also starts pieces further on, as a kernel's
// read-ahead does. Pieces are evicted by recency, and count in the process's memory budget.

#include "base/remote/piece_cache.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstring>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "base/budget.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "base/remote/disk_pieces.h"
#include "base/remote/per_process.h"
#include "base/resources.h"

namespace robospool::remote {
namespace {

/// A smaller request would take no less time, which is one round trip.
constexpr int64_t kLeastPiece = kPieceUnit;
/// A longer range comes sooner over several connections. A file up to this size is fetched whole.
constexpr int64_t kMostPiece = 4 << 20;
/// A reader that skips no more than this is still going front to back.
constexpr int64_t kGap = 256 << 10;
/// How far to fetch ahead of such a reader: this many times what it has read so far, within the bounds.
constexpr int64_t kAheadFactor = 4;
constexpr int64_t kLeastAhead = 1 << 20;
constexpr int64_t kMostAhead = 32 << 20;
/// With this many requests under way, only what a reader waits for is fetched.
constexpr int kMostRequests = 48;

int64_t rounded_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; }

/// Kept whatever the budget: readers that evict each other's pieces would fetch them again for every small read.
int64_t least_capacity() { return std::max(2 * kMostAhead, 2 * kMostPiece * Resources::available_threads()); }

int64_t cache_capacity() {
  const int64_t useful = std::max<int64_t>(256 << 20, 2 * kMostAhead * Resources::available_threads());
  return std::max(least_capacity(), std::min(useful, Budget::memory().room() / 2));
}

/// What one request brings.
struct Piece {
  Digest file;
  int64_t start;
  int64_t end;
  /// Where the reading from front to back began that led here.
  int64_t run_start;
  bool is_used = false;
  bool has_led_ahead = false;
  /// Both are empty while it is under way.
  Bytes bytes;
  std::exception_ptr failure;
  std::list<Piece*>::iterator recency;

  int64_t size() const { return end - start; }
};

class PieceCache final : public Budget::Holder {
 public:
  PieceCache() : Holder(&Budget::memory()) {}

  void read(const RemoteFile& file, int64_t offset, int64_t length, uint8_t* out) {
    for (const int64_t end = offset + length; offset < end;) {
      const std::shared_ptr<const Piece> piece = await(file, offset, std::min(end, offset + kMostAhead));
      const int64_t count = std::min(end, piece->end) - offset;
      std::memcpy(out, piece->bytes->data() + (offset - piece->start), count);
      out += count;
      offset += count;
    }
  }

  void anticipate(const RemoteFile& file) {
    const std::lock_guard lock(mutex_);
    cover(file, 0, file.object.size <= kMostPiece ? kMostPiece : kLeastPiece, 0, /*is_needed=*/false);
  }

  bool was_read(const RemoteFile& file) {
    const std::lock_guard lock(mutex_);
    for (auto at = pieces_.lower_bound({file.identity, 0}); is_of(at, file); ++at) {
      if (at->second->is_used) return true;
    }
    return false;
  }

 private:
  /// By file and end, so that the first one past an offset is the one that may hold it.
  using Pieces = std::map<std::pair<Digest, int64_t>, std::shared_ptr<Piece>>;

  bool is_of(Pieces::iterator at, const RemoteFile& file) const {
    return at != pieces_.end() && at->second->file == file.identity;
  }

  /// The piece that holds `offset`, once it has come. Those up to `end` are asked for with it.
  std::shared_ptr<const Piece> await(const RemoteFile& file, int64_t offset, int64_t end) {
    std::unique_lock lock(mutex_);
    const int64_t unit = file.object.size <= kMostPiece ? kMostPiece : kLeastPiece;
    const int64_t start = offset / unit * unit;
    cover(file, start, rounded_up(end, unit), run_reaching(file, start), /*is_needed=*/true);
    const std::shared_ptr<Piece> piece = pieces_.upper_bound({file.identity, offset})->second;
    // A piece that one read consumes whole is evicted first, to spare those that other readers have yet to reach.
    const bool is_spent = offset == piece->start && end >= piece->end;
    recent_.splice(is_spent ? recent_.end() : recent_.begin(), recent_, piece->recency);
    if (!std::exchange(piece->is_used, true)) unused_bytes_ -= piece->size();
    // A jump into the middle of a piece is no sign of reading on.
    const bool reads_on = piece->run_start < piece->start && offset - piece->start <= kGap;
    if (reads_on && !std::exchange(piece->has_led_ahead, true)) fetch_ahead(file, *piece);
    trim_to(cache_capacity());

    while (!arrived_.wait_for(lock, std::chrono::milliseconds(100), [&] { return piece->bytes || piece->failure; })) {
      check_interrupt();
    }
    if (piece->failure) rethrow_copy(piece->failure);
    return piece;
  }

  /// Each reader adds its own place to the Error.
  [[noreturn]] static void rethrow_copy(const std::exception_ptr& failure) try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    throw Error(error);
  }

  int64_t run_reaching(const RemoteFile& file, int64_t offset) {
    const auto before = pieces_.lower_bound({file.identity, offset - kGap});
    return is_of(before, file) && before->second->start < offset ? before->second->run_start : offset;
  }

  void fetch_ahead(const RemoteFile& file, const Piece& piece) {
    const int64_t way = std::min(piece.end - piece.run_start, kMostAhead);
    const int64_t ahead = std::clamp(kAheadFactor * way, kLeastAhead, kMostAhead);
    const int64_t end = rounded_up(piece.end + ahead, ahead < 2 * kMostPiece ? kLeastPiece : kMostPiece);
    cover(file, piece.end, end, piece.run_start, /*is_needed=*/false);
  }

  /// Asks for whatever of a range is neither here nor under way.
  void cover(const RemoteFile& file, int64_t start, int64_t end, int64_t run_start, bool is_needed) {
    end = std::min(end, file.object.size);
    while (start < end) {
      const auto next = pieces_.upper_bound({file.identity, start});
      const int64_t next_start = is_of(next, file) ? next->second->start : end;
      if (next_start <= start) {
        start = next->second->end;
        continue;
      }
      if (!is_needed && (requests_ >= kMostRequests || unused_bytes_ >= cache_capacity() / 2)) return;
      const int64_t stop = std::min({end, next_start, start + kMostPiece});
      fetch(file, std::make_shared<Piece>(Piece{file.identity, start, stop, run_start}));
      start = stop;
    }
  }

  void fetch(const RemoteFile& file, const std::shared_ptr<Piece>& piece) {
    std::thread([this, file, piece] { download(file, *piece); }).detach();
    pieces_.emplace(std::pair(piece->file, piece->end), piece);
    piece->recency = recent_.insert(recent_.begin(), piece.get());
    ++requests_;
    awaited_bytes_ += piece->size();
    bytes_ += piece->size();
    unused_bytes_ += piece->size();
  }

  void download(const RemoteFile& file, Piece& piece) {
    Bytes bytes;
    std::exception_ptr failure;
    try {
      bytes = allocate_bytes(piece.size());
      read_piece(file, piece.start, piece.size(), bytes->mutable_data());
    } catch (...) {
      failure = std::current_exception();
    }
    std::unique_lock lock(mutex_);
    --requests_;
    awaited_bytes_ -= piece.size();
    if (failure) {
      piece.failure = failure;
      forget(piece);
    } else {
      piece.bytes = std::move(bytes);
    }
    arrived_.notify_all();
    report_size();
    lock.unlock();
    // Here, since a reader may hold a lock that another cache needs in order to shrink.
    settle();
  }

  void report_size() { report(bytes_, bytes_ > std::max(least_capacity(), awaited_bytes_)); }

  void shrink(int64_t amount) override {
    if (getpid() != process_) {
      // A forked child has its own cache. This one is the parent's memory, and its lock may be held for ever.
      if (!is_disowned_.exchange(true)) report(0, /*can_shrink=*/false);
      return;
    }
    const std::lock_guard lock(mutex_);
    trim_to(std::max(least_capacity(), bytes_ - amount));
  }

  /// Drops what was used longest ago. What is still under way stays.
  void trim_to(int64_t capacity) {
    for (auto at = recent_.end(); bytes_ > capacity && at != recent_.begin();) {
      if (const Piece* oldest = *std::prev(at); oldest->bytes) {
        forget(*oldest);
      } else {
        --at;
      }
    }
    report_size();
  }

  void forget(const Piece& piece) {
    bytes_ -= piece.size();
    if (!piece.is_used) unused_bytes_ -= piece.size();
    recent_.erase(piece.recency);
    pieces_.erase({piece.file, piece.end});
  }

  const pid_t process_ = getpid();
  std::atomic<bool> is_disowned_ = false;
  std::mutex mutex_;
  std::condition_variable arrived_;
  Pieces pieces_;
  std::list<Piece*> recent_;
  int64_t bytes_ = 0;
  int64_t unused_bytes_ = 0;
  /// Of the pieces under way.
  int64_t awaited_bytes_ = 0;
  int requests_ = 0;
};

PieceCache& piece_cache() {
  struct Owner {
    std::shared_ptr<PieceCache> cache = std::make_shared<PieceCache>();
  };
  return *per_process<Owner>().cache;
}

}  // namespace

void read_through_cache(const RemoteFile& file, int64_t offset, int64_t length, uint8_t* out) {
  piece_cache().read(file, offset, length, out);
}

void anticipate(const RemoteFile& file) { piece_cache().anticipate(file); }

bool was_read(const RemoteFile& file) { return piece_cache().was_read(file); }

}  // namespace robospool::remote
