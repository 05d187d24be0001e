#include "formats/log/messages/tape.h"

#include "base/limits.h"

namespace robospool::logs {

void Tape::reset() {
  nodes_.assign(1, {});
  kept_.clear();
}

int64_t Tape::add_children(int64_t parent, int64_t count) {
  const int64_t first = std::ssize(nodes_);
  nodes_.resize(limits::check(first + count, kMostNodes, "the number of parts in one message"));
  nodes_[parent] = {.size = count, .first = first};
  return first;
}

}  // namespace robospool::logs
