#pragma once

#include <cstdint>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "model/dataset.h"
#include "model/finding.h"

namespace robospool {

/// What ValueCheck does for states and actions, for text and episode fields: values that are missing or unusable, and
/// features that say nothing, or nothing new.
class LabelCheck {
 public:
  LabelCheck(const DatasetInfo& info, Findings& findings);

  /// From any thread, in any order. Columns may be empty.
  void add(int64_t number, const Episode& episode);
  void conclude() const;

 private:
  struct Label {
    size_t position;
    int64_t episodes = 0;
    /// Whether every value so far is empty, false or zero.
    bool is_blank = true;
    /// Equal for two features that have the same values in every episode.
    uint64_t fingerprint = 0;
    /// Of the episodes' values, up to two different ones.
    std::set<uint64_t> digests;
  };

  void check_texts(int64_t number, const Feature& feature, const ArrayPtr& column) const;

  const Schema& schema_;
  Findings& findings_;
  std::mutex mutex_;
  std::vector<Label> labels_;
};

}  // namespace robospool
