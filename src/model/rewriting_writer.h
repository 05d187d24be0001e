#pragma once

#include <functional>

#include "model/writer.h"

namespace robospool {

/// Takes a staged file that is whole, and that the writer will not look at again. It may be gone from the staging
/// folder at any time after, and the call may wait until there is room for more. Called from many threads.
using HandOver = std::function<void(const LocalPath&)>;

inline void keep_in_place(const LocalPath& /*file*/) {}

/// A Writer whose finish() makes files that grow with the dataset, where others only name the parts' files. It hands
/// each over, so that a job that writes to a bucket never has them all on its disk.
///
/// For any Writer, a receipt's folder is then a URL, which Path::parse() takes.
class RewritingWriter : public Writer {
 public:
  virtual StagedDataset finish_handing_over(std::span<const Receipt> receipts, const LocalPath& staging,
                                            const Resources& resources, const HandOver& hand_over) const = 0;

  StagedDataset finish(std::span<const Receipt> receipts, const LocalPath& staging,
                       const Resources& resources) const final {
    return finish_handing_over(receipts, staging, resources, keep_in_place);
  }
};

}  // namespace robospool
