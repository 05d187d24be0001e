#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "jobs/record/value.h"
#include "jobs/write/write_job.h"
#include "views/dataset_view.h"

namespace robospool {

/// Where there are episodes to add to, what is left empty here is theirs, and what is given must agree with them.
struct RecordOptions {
  LocalPath destination;
  /// A Target's name. The default is "lerobot".
  std::string target;
  std::optional<double> fps;
  std::string robot_type;
  /// The default is the dataset's only split, or "train".
  std::string split;
  /// Of steps and of episodes. The text feature "task" is added unless there is one that holds the instruction.
  std::vector<Feature> features;
  CodingOptions coding;
  /// Adds to the dataset or the unfinished recording in the destination, if there is one.
  bool append = false;
  /// Replaces the dataset on close(). An unfinished recording with episodes is refused.
  bool overwrite = false;
  /// `memory` bounds the pictures that wait to be coded.
  Resources resources = {.memory = 500'000'000};
  std::shared_ptr<Findings> findings = std::make_shared<Findings>();
};

/// Writes a dataset step by step, as a robot runs. Pictures are coded in the background; a call waits when that falls
/// behind, and no frame is ever dropped. A call that throws Usage has changed nothing. For one thread at a time.
///
/// Until close(), the destination's dataset stays as it was. Without close(), as after a kill, the saved episodes wait
/// for finish_folder() or for another Recorder that appends.
class Recorder {
 public:
  explicit Recorder(const RecordOptions& options);
  ~Recorder();

  /// The features that are to be given, with each camera's coding.
  const DatasetInfo& info() const;
  /// With those that the destination already had.
  int64_t episode_count() const;
  /// In the episode in progress.
  int64_t step_count() const;

  /// It needs every step feature but the task. A "timestamp" in the first step of a new dataset declares itself.
  void add_step(const Values& step);
  /// Ends the episode in progress, which is on the disk once this has returned. After a failure it is still in
  /// progress. `fields` has every episode feature that was declared, and may have the dataset's others, and a task
  /// for the steps that had none.
  void save_episode(const Values& fields = {});
  void discard_episode();
  /// Saves a whole episode, or nothing. None may be in progress. The cameras in `videos` are left out of the steps:
  /// each has a file with a frame for every step, which is copied as copy_episode() copies.
  void add_episode(std::span<const Values> steps, const Values& fields = {},
                   const std::map<std::string, Path>& videos = {});
  /// The same for an episode of another dataset, whose features are matched by name. `fields`, and a task among them,
  /// replace its own. Pictures are copied if they have this dataset's coding, which the first episode of a new dataset
  /// decides unless the options do. Its other fields come along, as do its dataset's credits, card and licence.
  void copy_episode(const DatasetView& source, int64_t episode, const Values& fields = {});

  /// Makes the dataset, without the episode in progress. Empty if no episode was saved, and nothing therefore written.
  /// If it throws, it may be called again.
  std::optional<WriteSummary> close();
  /// Whether close() would replace a dataset with the saved episodes.
  bool replaces_dataset() const;
  /// Ends without making the dataset, as a kill would.
  void abandon();
  /// If so, nothing else may be called.
  bool is_closed() const { return state_ == nullptr; }

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace robospool
