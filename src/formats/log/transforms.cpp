#include "formats/log/transforms.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/ranges.h>

#include "base/text.h"
#include "formats/log/topic_reader.h"
#include "model/rotation.h"

namespace robospool::logs {
namespace {

/// ROS 1 may start a frame's name with a slash.
std::string_view frame_name(std::string_view name) { return name.substr(name.starts_with('/') ? 1 : 0); }

}  // namespace

std::string pose_field(const std::vector<std::string>& frames) { return fmt::format("{}>{}", frames[0], frames[1]); }

void TransformTree::add(const Value& message, int64_t log_time, bool uses_stamps, bool is_static) {
  const Value list = message.field("transforms");
  for (int64_t i = 0; i < list.size(); ++i) {
    const Value one = list[i];
    const int64_t time = is_static ? 0 : uses_stamps ? stamp_of(one).value_or(0) : log_time;
    // Static transforms hold at all times. No other has the time 0.
    if (time < 0 || time >= int64_t{1} << 62 || (time == 0 && uses_stamps && !is_static)) {
      throw Error(ErrorKind::Unsupported, "a transform has the stamp {}", time);
    }
    const std::string_view parent = frame_name(one.field("header").field("frame_id").bytes());
    const Value position = one.field("transform").field("translation");
    const Value rotation = one.field("transform").field("rotation");
    const std::array pose = {position[0].number(), position[1].number(), position[2].number(), rotation[0].number(),
                             rotation[1].number(), rotation[2].number(), rotation[3].number()};
    Edge& edge = edges_[std::string(frame_name(one.field("child_frame_id").bytes()))];
    edge.changes_parent |= !edge.times.empty() && edge.parent != parent;
    edge.parent = parent;
    edge.is_static = is_static;
    edge.times.push_back(time);
    edge.poses.insert(edge.poses.end(), pose.begin(), pose.end());
  }
}

std::vector<std::string> TransformTree::ancestry(std::string_view frame) const {
  std::vector<std::string> line = {std::string(frame_name(frame))};
  for (auto edge = edges_.find(line.back()); edge != edges_.end() && line.size() <= edges_.size();
       edge = edges_.find(line.back())) {
    line.push_back(edge->second.parent);
  }
  return line;
}

Series TransformTree::chain(const std::string& topic, const std::vector<std::string>& frames, Numbers& numbers) const {
  Series series{topic, pose_field(frames), Series::Content::Pose, {"x", "y", "z", "qx", "qy", "qz", "qw"}};
  const std::vector<std::string> up = ancestry(frames[0]);
  const std::vector<std::string> down = ancestry(frames[1]);
  const auto common = std::ranges::find_first_of(up, down);
  if (common == up.end()) {
    std::vector<std::string> links;
    links.reserve(edges_.size());
    for (const auto& [child, edge] : edges_) links.push_back(fmt::format("{} > {}", edge.parent, child));
    series.problem = fmt::format("no transforms lead from '{}' to '{}'; there are: {}", frames[0], frames[1],
                                 shortened(fmt::to_string(fmt::join(links, ", ")), 1000));
    return series;
  }
  const auto add = [&](const std::string& child, bool is_inverse) {
    const Edge& edge = edges_.at(child);
    if (edge.changes_parent) series.problem = fmt::format("the frame '{}' changes its parent", child);
    series.tracks.push_back({.name = child,
                             .times = std::make_shared<std::vector<int64_t>>(edge.times),
                             .slot = numbers.add_slot(),
                             .width = kPoseWidth,
                             .is_static = edge.is_static,
                             .is_inverse = is_inverse});
    numbers.append(series.tracks.back().slot, edge.poses);
  };
  for (auto frame = up.begin(); frame != common; ++frame) add(*frame, true);
  for (auto frame = std::ranges::find(down, *common); frame != down.begin();) add(*--frame, false);
  return series;
}

void follow_edges(std::span<double> poses, std::span<const double> edges, bool is_inverse) {
  for (size_t at = 0; at < poses.size(); at += kPoseWidth) {
    double* pose = &poses[at];
    const double* edge = &edges[at];
    const double length = std::hypot(std::hypot(edge[3], edge[4]), edge[5], edge[6]);
    const Quaternion turn = {edge[3] / length, edge[4] / length, edge[5] / length, edge[6] / length};
    const Quaternion before = {pose[3], pose[4], pose[5], pose[6]};
    const Quaternion after = before * (is_inverse ? turn.inverse() : turn);
    // An edge's translation is given in its parent's frame.
    const std::array moved = turned(is_inverse ? after : before, {edge[0], edge[1], edge[2]});
    for (size_t i = 0; i < 3; ++i) pose[i] += is_inverse ? -moved[i] : moved[i];
    std::ranges::copy(std::array{after.x, after.y, after.z, after.w}, pose + 3);
  }
}

}  // namespace robospool::logs
