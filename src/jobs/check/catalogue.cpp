#include "jobs/check/catalogue.h"

#include <algorithm>
#include <array>

namespace robospool {
namespace {

using enum Remedy;

constexpr std::string_view kDropEpisodes = "{repair} --drop-episodes {episodes}";

constexpr auto kFaults = std::to_array<Fault>({
    // Files
    {"file-placeholder", None, "Nothing in the file can be loaded.",
     "Download the file again (in a Git clone: git lfs pull)."},
    {"file-missing", Choice, "Loading fails, or turns to the Hub for the file."},
    {"tfrecord-shard-missing", Choice, "Training stops when it reaches the shard."},
    {"tfrecord-shard-misnamed", Lossless, "TFDS looks for shards that are not there."},
    {"tfds-metadata-invalid", Lossless, "TFDS does not open the dataset."},
    {"layout-version-mismatch", Lossless, "lerobot looks for files that are not there."},
    {"parquet-footer-missing", Salvage, "No Parquet reader opens the file, so the dataset does not load."},
    {"recording-interrupted", Salvage, "Loading fails on steps that have no pictures."},
    {"log-cut-short", None, "The end of the recording is missing, and ROS's tools may not open the file.",
     "Copy the file again if it is whole elsewhere. Otherwise convert it: its whole messages are kept."},
    {"log-metadata-missing", None, "If the files are separate recordings, they become one episode."},
    {"tfrecord-damaged", Salvage, "Training stops at the record, and the rest of its shard is never seen."},
    {"arrow-stream-damaged", Salvage, "The dataset does not load, or loads without some of its rows."},
    {"arrow-file-format", Lossless, "load_from_disk refuses the file."},
    {"hf-metadata-broken", Lossless, "load_from_disk refuses the dataset."},
    {"arrow-batch-oversized", Lossless, "The file does not load."},
    {"video-undecodable", Salvage, "Training stops when it draws a frame from this video."},
    {"picture-undecodable", Choice, "Training stops when it draws this picture."},
    {"file-unreadable", Choice, "Loading fails when it reaches the file."},
    {"format-unsupported", None, "It may be sound, but it could not be checked here."},
    {"recording-unfinished", None, "The episodes that it saved are not trained on."},
    {"link-leads-out", None, "A conversion leaves the file behind."},
    {"lone-shard", None, "The dataset's cameras and tasks are missing."},
    {"file-stray", Lossless, "Loading fails on the file, or rows come twice."},
    {"lerobot-metadata-invalid", Lossless, "lerobot does not open the dataset."},
    {"file-orphan", Lossless, "A reader that lists the folder takes the leftovers for data."},
    {"arrow-stream-unfinished", Lossless, "If it was cut, its last rows are gone with no error."},
    {"hf-other-configs", None, "None; the other configurations were not checked."},
    // Rows and episodes
    {"hf-rows-shuffled", None, "Windows of past and future steps mix unrelated rows."},
    {"hf-episode-table-unusable", Lossless, "Empty episodes and large episode features cannot be read."},
    {"row-index-broken", Lossless, "Windows of past and future steps are taken from the wrong rows."},
    {"episode-metadata-missing", Lossless, "The episodes are never trained on, or loading fails on their rows."},
    {"episode-length-mismatch", Lossless, "Episode boundaries shift, so windows cross from one episode to the next."},
    {"feature-length-mismatch", Choice, "Its rows do not line up with the steps of the other features.",
     "Say what to do under [source] in a recipe: docs/formats/hdf5-and-zarr.md"},
    {"episode-empty", None, "A reader that draws steps from every episode fails."},
    {"mask-episode-missing", None, "robomimic fails when it is given such a mask."},
    {"picture-rounded", None, "None, unless the floats are measurements and not colours."},
    {"file-left-out", None, "What it holds is in no feature, and is not converted."},
    {"episode-rate-differs", None, "Its motion is faster or slower than the dataset's rate says.",
     "Give `rate` in a recipe's [source]."},
    {"clock-irregular", None, "Steps that seem to follow each other may not, or times cannot be compared.",
     "{convert} --drop-episodes {episodes}"},
    {"feature-shape-varies", None, "Its steps cannot be batched with those of the other episodes.",
     "{convert} --drop-episodes {episodes}"},
    {"attribute-left-out", None, "It cannot be converted.", "Leave it out with --drop."},
    {"log-left-out", Salvage, "The recording gives no episode, and a conversion stops at it."},
    {"topic-missing", None, "The recording gives no episode.", "Leave the topic out with --skip-topics."},
    {"message-undecodable", Salvage, "Steps hold the value of an earlier message."},
    {"video-packet-lost", None, "The camera stands still until its next key frame.",
     "{convert} --drop-episodes {episodes}"},
    {"video-interrupted", Choice, "Loading fails when it reaches the episode's camera."},
    {"stream-stale", None, "The policy sees a picture or a state that no longer held.",
     "{convert} --drop-episodes {episodes}"},
    {"camera-slow", None, "The policy sees each picture for several steps.", "{convert} --drop-episodes {episodes}"},
    {"stream-trimmed", None, "Part of the recording is not trained on."},
    {"clock-skew", None, "Pictures and states may be out of step."},
    {"topic-left-out", None, "None, unless the policy needs the topic."},
    {"topic-guessed", None, "The policy may be trained on the wrong state or action, or find none."},
    {"episode-index-gap", Lossless, "Episodes are looked up by position, and get another episode's video."},
    {"episode-file-pointer-wrong", Lossless, "Editing, merging or streaming fails, or reads the wrong rows."},
    {"episode-range-wrong", Lossless, "Action chunks are padded or taken from another episode, with no error."},
    {"timestamp-off-grid", Lossless, "Frames are looked up by time, so loading fails or shows the wrong one."},
    // Video
    {"video-window-wrong", Lossless, "Loading fails, or shows another episode's pictures with no error."},
    {"video-frames-missing", Choice, "Loading fails near the episode's end, or pictures run ahead of actions."},
    {"video-timeline-irregular", Lossless, "Decoders that go by the average rate pick the wrong frames, or fail."},
    {"video-window-drift", Lossless, "Loading fails with a timestamp error, often hours into training."},
    {"video-cut-shifted", Choice, "Steps at the episode's edge may show a neighbour's pictures.", kDropEpisodes},
    {"video-frames-surplus", Lossless,
     "The frames are never used, and tools that count frames cut in the wrong place."},
    {"video-files-differ", Choice, "Tools that join the files fail, and the pictures may look different.",
     "{convert} --crf 21"},
    // Schema
    {"feature-shape-mismatch", Lossless, "Loading fails, or the policy is built for the wrong size."},
    {"column-type-drift", Lossless, "Loading or merging fails, or values are cast on the way."},
    {"hf-image-type-lost", Lossless, "The datasets library gives bytes and a path in place of a picture."},
    {"hf-feature-type-too-new", Lossless, "Trainers that pin datasets 3 cannot open it."},
    {"hf-feature-type-unknown", Lossless, "The datasets library opens it only where that type is registered."},
    {"feature-metadata-differs", Lossless, "lerobot refuses to merge or edit it."},
    {"side-file-stale", Lossless, "None; converting back gives the feature as it is now stored."},
    {"feature-undeclared", Lossless, "TFDS does not see it."},
    {"episode-flags-wrong", None, "Code that finds an episode's ends by these flags misses them."},
    {"float64-narrowed", None, "The values have only the precision of float32."},
    {"value-not-finite", Choice, "One such value in a batch makes the loss NaN."},
    {"text-unusable", None, "Decoding the text, or making a batch of it, fails."},
    // Tasks
    {"task-table-irregular", Lossless, "Steps get another task's text, or a number, with no error."},
    {"task-index-dangling", Lossless, "Loading fails on these steps."},
    {"task-text-conflict", Choice, "Training uses the rows' text; filters and splits by task use the other."},
    {"task-text-empty", Choice, "A policy that follows language has nothing to follow.",
     "{convert} --task-for '{episodes}=what the robot does'"},
    // Statistics and totals
    {"stats-stale", Lossless, "Inputs and actions are normalised with the wrong numbers, or training does not start."},
    {"stats-image-std-collapsed", Lossless, "Normalising with it blows the pictures up."},
    {"info-totals-mismatch", Lossless, "Training skips the last steps, or stops on one that is not there."},
    {"stats-quantiles-averaged", Lossless, "Policies that normalise by quantiles get values far outside -1 to 1."},
    // Quality
    {"channel-order-swapped", Choice, "Pretrained vision encoders see red as blue.",
     "{repair} --swap-channels {feature}"},
    {"camera-blank-or-frozen", Choice, "The policy learns to ignore the camera.", kDropEpisodes},
    {"cameras-exchanged", Choice, "The policy is shown each view under the other's name.", kDropEpisodes},
    {"camera-colours-wrong", Choice, "The policy learns colours that it will not see.", kDropEpisodes},
    {"follower-not-following", Choice, "The policy learns that its actions do nothing.", kDropEpisodes},
    {"action-order-differs", None, "An action that is made relative to the state has the wrong joints subtracted.",
     "Put the two in one order with a recipe."},
    {"joint-dead", Choice, "The policy learns from a state that the robot was not in.", kDropEpisodes},
    {"joint-offset", Choice, "One pose of the robot has two sets of numbers.", kDropEpisodes},
    {"state-lag", Choice, "The policy learns to act too early or too late.", kDropEpisodes},
    {"camera-lag", Choice, "The policy learns to act on pictures of another moment.", kDropEpisodes},
    {"episode-fused", Choice, "The policy learns to leap from the end of one take to the start of the next.",
     "Cut it there with an edit list, which `robospool check --edits FILE` writes."},
    {"task-text-slip", Choice, "One task counts as two, in filters, splits and what the policy is told.",
     "Correct it with an edit list, which `robospool check --edits FILE` writes."},
    {"episode-near-copy", Choice, "Their steps weigh double, and may leak into validation.", kDropEpisodes},
    {"episode-repeated", Choice, "They weigh double, and may leak into validation.", kDropEpisodes},
    {"value-jump", Choice, "The policy learns from a state that the robot was never in.", kDropEpisodes},
    {"episode-idle", Choice, "The policy learns to stand still.", "{convert} --trim-idle"},
    {"episode-length-outlier", Choice, "Such episodes are often aborted, or were left running.", kDropEpisodes},
    {"stats-zero-range", None, "Normalising divides by zero unless the trainer guards against it."},
    {"feature-redundant", Choice, "It costs space and time, and teaches nothing.", "{repair} --drop {feature}"},
});

constexpr Fault kUnlisted{"", None, "The dataset is irregular."};

}  // namespace

size_t rank_of(std::string_view code) { return std::ranges::find(kFaults, code, &Fault::code) - kFaults.begin(); }

const Fault& fault_of(std::string_view code) {
  const size_t rank = rank_of(code);
  return rank < kFaults.size() ? kFaults[rank] : kUnlisted;
}

void require_known_code(const std::string& code) {
  if (rank_of(code) < kFaults.size()) return;
  throw Error(ErrorKind::Usage, "no finding has the code '{}'", code).advise("docs/faults.md lists the codes.");
}

}  // namespace robospool
