#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/log/containers/recording.h"
#include "formats/log/messages/decoder.h"
#include "formats/log/numbers.h"
#include "formats/log/pictures.h"
#include "media/bare_video.h"
#include "media/lost_packets.h"

/// What one scan of a recording finds: its topics, and the timed values in them.
namespace robospool::logs {

/// A message that holds a picture.
struct FrameSource {
  Locator locator;
  /// It belongs to Series::decoders.
  const Decoder* decoder = nullptr;
  /// Of video.
  BarePacket packet{};
};

/// Samples that come together, in time order: one joint, one edge of TF, or all that another topic says.
struct Track {
  std::string name;
  /// Never empty once the scan has ended. Tracks with the same times share them.
  std::shared_ptr<std::vector<int64_t>> times = std::make_shared<std::vector<int64_t>>();
  /// The place of its numbers in Numbers, and how many each sample has.
  size_t slot = 0;
  int64_t width = 0;
  std::vector<FrameSource> frames;
  /// Of video, until the scan has ended: one for each frame.
  std::vector<FrameNumber> frame_numbers;
  /// Of video: the times of the frames that were taken out, since they depend on a lost packet.
  std::vector<int64_t> spoilt_times;
  std::vector<std::string> texts;
  /// Of an edge: whether it is from /tf_static, and whether the chain passes it from child to parent.
  bool is_static = false;
  bool is_inverse = false;
};

/// What can become one feature.
struct Series {
  enum class Content {
    Numbers,   // One track, with a name for each of its numbers.
    Joints,    // A track for each name.
    Pose,      // A track for each edge of the chain.
    Pictures,  // One track.
    Text,      // One track.
  };

  std::string topic;
  std::string field;
  Content content = Content::Numbers;
  std::vector<std::string> names;
  std::vector<Track> tracks;
  bool is_boolean = false;
  PictureForm form;
  std::vector<std::shared_ptr<const Decoder>> decoders;
  /// Why it cannot be a feature, if so. It then has no tracks.
  std::string problem;
};

struct Topic {
  std::string type;
  int64_t messages = 0;
  std::optional<double> rate;
  /// The most seconds between two of its messages.
  double longest_gap = 0;
  /// Seconds by which its header stamps are ahead of the log time, if it has any but 0.
  std::optional<double> skew;
  /// Whether its messages were decoded, or only counted.
  bool is_read = false;
  /// Why none of it is read, if so.
  std::string problem;
  /// The messages that could not be decoded, and the cause of the first.
  int64_t damaged = 0;
  std::string damage;
};

struct RecordingIndex {
  Recording recording;
  Contents contents;
  std::map<std::string, Topic> topics;
  /// In the order of their topics.
  std::vector<Series> series;

  /// Null if there is none.
  const Series* find(const std::string& topic, const std::string& field) const {
    for (const Series& one : series) {
      if (one.topic == topic && one.field == field) return &one;
    }
    return nullptr;
  }
};

}  // namespace robospool::logs
