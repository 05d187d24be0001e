#include "jobs/check/takes/camera_looks.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/interrupt.h"
#include "jobs/check/takes/series.h"
#include "model/customary_names.h"

namespace robospool::takes {
namespace {

constexpr int64_t kLooksToCompare = 3;
/// Odd, so that one of two kinds of episode always has the majority.
constexpr int64_t kLooksToAverage = 201;

/// For each of red, green and blue, the channel that holds it.
using ChannelOrder = std::array<int, 3>;
constexpr ChannelOrder kRgb = {0, 1, 2};
constexpr ChannelOrder kBgr = {2, 1, 0};

struct UsualCamera {
  const Feature* feature;
  const std::vector<Impression>* episodes;
  /// The median of each value, over `chosen`.
  Look look;
  std::vector<const Look*> chosen;
};

double light_of(const Look& look, int cell) {
  return (look.colours[3 * cell] + look.colours[3 * cell + 1] + look.colours[3 * cell + 2]) / 3.0;
}

double tint_of(const Look& look, int cell, int channel) {
  return look.colours[3 * cell + channel] - light_of(look, cell);
}

template <typename Function>
double mean_over_cells(const Function& of_cell) {
  double sum = 0;
  for (int cell = 0; cell < Look::kCells; ++cell) sum += of_cell(cell);
  return sum / Look::kCells;
}

double light_distance(const Look& a, const Look& b) {
  return mean_over_cells([&](int cell) { return std::abs(light_of(a, cell) - light_of(b, cell)); });
}

/// `a` is read in this order. From an empty look, it is how colourful the other is.
double tint_distance(const Look& a, const Look& b, const ChannelOrder& order = kRgb) {
  return mean_over_cells([&](int cell) {
    double sum = 0;
    for (int channel = 0; channel < 3; ++channel) {
      sum += std::abs(tint_of(a, cell, order[channel]) - tint_of(b, cell, channel));
    }
    return sum / 3;
  });
}

double cast_of(const Look& look, int channel) {
  return mean_over_cells([&](int cell) { return tint_of(look, cell, channel); });
}

/// As tint_distance(), without the cast that all cells share.
double pattern_distance(const Look& a, const Look& b, const ChannelOrder& order) {
  double sum = 0;
  for (int channel = 0; channel < 3; ++channel) {
    const double cast = cast_of(a, order[channel]) - cast_of(b, channel);
    sum += mean_over_cells(
        [&](int cell) { return std::abs(tint_of(a, cell, order[channel]) - tint_of(b, cell, channel) - cast); });
  }
  return sum / 3;
}

/// The light in a room changes more from day to day than the view does, so it does not count.
double view_distance(const Look& a, const Look& b) {
  const double shift = mean_over_cells([&](int cell) { return light_of(a, cell) - light_of(b, cell); });
  return tint_distance(a, b) + mean_over_cells([&](int cell) {
           return std::abs(light_of(a, cell) - light_of(b, cell) - shift) + std::abs(a.unrest[cell] - b.unrest[cell]);
         });
}

UsualCamera usual_camera(const Feature& feature, const std::vector<Impression>& episodes) {
  std::vector<const Look*> looks;
  for (const Impression& impression : episodes) {
    if (impression.look) looks.push_back(impression.look.get());
  }
  if (!looks.empty() && looks.size() % 2 == 0) looks.pop_back();
  UsualCamera usual{&feature, &episodes, {}, {}};
  for (const int64_t i : evenly_chosen(std::ssize(looks), kLooksToAverage)) usual.chosen.push_back(looks[i]);
  const auto median = [&](const auto& value_of) {
    std::vector<double> values(usual.chosen.size());
    std::ranges::transform(usual.chosen, values.begin(), value_of);
    return median_of(std::move(values));
  };
  for (size_t i = 0; i < usual.look.colours.size(); ++i) {
    usual.look.colours[i] = static_cast<uint8_t>(median([&](const Look* look) { return look->colours[i]; }));
  }
  for (size_t i = 0; i < usual.look.unrest.size(); ++i) {
    usual.look.unrest[i] = static_cast<uint8_t>(median([&](const Look* look) { return look->unrest[i]; }));
  }
  usual.look.moving_share = static_cast<float>(median([](const Look* look) { return look->moving_share; }));
  return usual;
}

void report_faint(const Feature& camera, const std::vector<Impression>& episodes, std::set<int64_t>& faulty,
                  Findings& findings) {
  constexpr double kFaintShare = 0.2;
  std::map<Coding, std::vector<double>> details;
  for (const Impression& impression : episodes) {
    if (impression.detail > 0) details[impression.coding].push_back(impression.detail);
  }
  std::map<Coding, double> usual;
  for (const auto& [coding, values] : details) usual[coding] = quantile_of(values, 0.75);
  for (int64_t episode = 0; episode < std::ssize(episodes); ++episode) {
    const Impression& impression = episodes[episode];
    if (impression.detail == 0 || impression.detail >= kFaintShare * usual[impression.coding]) continue;
    faulty.insert(episode);
    findings.warn("camera-blank-or-frozen", {.episode = episode, .feature = camera.name},
                  "it is nearly blank: its {} {:.0f}% of what is usual for this camera",
                  is_video(impression.coding) ? "key frames take" : "contrast is",
                  100 * impression.detail / usual[impression.coding]);
  }
}

/// Returns whether two or more cameras of the episode each look like another.
bool report_exchange(std::span<const UsualCamera> cameras, int64_t episode, Findings& findings) {
  std::map<const UsualCamera*, const UsualCamera*> likenesses;
  std::map<const UsualCamera*, std::pair<double, double>> distances;
  for (const UsualCamera& camera : cameras) {
    const Look* look = (*camera.episodes)[episode].look.get();
    if (look == nullptr || std::ssize(camera.chosen) < kLooksToCompare) continue;
    const auto distance = [&](const UsualCamera& other) { return view_distance(*look, other.look); };
    const UsualCamera& nearest = *std::ranges::min_element(cameras, {}, distance);
    if (distance(nearest) >= distance(camera)) continue;
    likenesses[&camera] = &nearest;
    distances[&camera] = {distance(camera), distance(nearest)};
  }
  for (const auto& [first, second] : likenesses) {
    // The pictures went somewhere, so the likenesses form a ring.
    double own = 0, other = 0;
    const UsualCamera* at = first;
    for (size_t i = 0; i < likenesses.size() && likenesses.contains(at) && (i == 0 || at != first); ++i) {
      own += distances[at].first;
      other += distances[at].second;
      at = likenesses[at];
    }
    if (at != first || other > 0.6 * own - 2) continue;
    findings.warn("cameras-exchanged", {.episode = episode, .feature = first->feature->name},
                  "it shows what '{}' shows in the other episodes", second->feature->name);
    return true;
  }
  return false;
}

void report_colours(const UsualCamera& camera, const std::set<int64_t>& faulty, Findings& findings) {
  constexpr auto kWrongOrders = std::to_array<ChannelOrder>({kBgr, {1, 0, 2}, {0, 2, 1}, {1, 2, 0}, {2, 0, 1}});
  if (std::ssize(camera.chosen) < kLooksToCompare) return;
  std::vector<double> tints, lights;
  for (const Look* look : camera.chosen) {
    tints.push_back(tint_distance(*look, camera.look));
    lights.push_back(light_distance(*look, camera.look));
  }
  const double usual_tint = quantile_of(tints, 0.4);
  const double usual_light = median_of(lights);
  const bool is_colourful = tint_distance(camera.look, {}) >= 0.25;
  for (int64_t episode = 0; episode < std::ssize(*camera.episodes); ++episode) {
    const Look* look = (*camera.episodes)[episode].look.get();
    if (look == nullptr || faulty.contains(episode)) continue;
    const Place place{.episode = episode, .feature = camera.feature->name};
    if (is_colourful && tint_distance(*look, {}) < 0.03) {
      findings.warn("camera-colours-wrong", place, "it is grey, and in colour in the other episodes");
      continue;
    }
    const auto distance = [&](const ChannelOrder& order) { return tint_distance(*look, camera.look, order); };
    const double stored = distance(kRgb);
    if (stored < std::max(0.3, 2 * usual_tint)) continue;
    const ChannelOrder best = std::ranges::min(kWrongOrders, {}, distance);
    // Another scene may have any colours.
    const bool is_same_scene = light_distance(*look, camera.look) < 3 * usual_light + 8;
    if (!is_same_scene || distance(best) > std::min(0.55 * stored, 3 * usual_tint + 2)) continue;
    // The cast of a grey scene turns with the white balance, but the colours of the things in it do not.
    if (stored < 4 && pattern_distance(*look, camera.look, best) > 0.9 * pattern_distance(*look, camera.look, kRgb)) {
      continue;
    }
    findings.warn(
        "camera-colours-wrong", place, "its {}, compared with the other episodes",
        distance(kBgr) < 1.2 * distance(best) ? "red and blue are exchanged" : "channels are in another order");
  }
}

/// Cameras see one room, so one that is blue all over in just the hue in which another is warm has its channels
/// swapped.
void report_always_blue(const UsualCamera& camera, std::span<const UsualCamera> cameras, Findings& findings) {
  const auto share_warm = [](const Look& look) {
    return mean_over_cells([&](int cell) { return look.colours[3 * cell] > look.colours[3 * cell + 2] ? 1 : 0; });
  };

  if (share_warm(camera.look) > 0.1 || cast_of(camera.look, 2) - cast_of(camera.look, 0) < 20) return;
  for (const UsualCamera& other : cameras) {
    double apart = 0, size = 0;
    for (int channel = 0; channel < 3; ++channel) {
      apart += std::abs(cast_of(camera.look, kBgr[channel]) - cast_of(other.look, channel));
      size += std::abs(cast_of(other.look, channel));
    }
    if (share_warm(other.look) < 0.9 || apart > 0.35 * size) continue;
    return findings.warn("channel-order-swapped", {.feature = camera.feature->name},
                         "it has the colours of '{}' only with red and blue exchanged; `robospool view` shows which is "
                         "right",
                         other.feature->name);
  }
}

/// The whole view of a camera on the wrist moves. That of a camera on a stand does not.
void report_always_exchanged(std::span<const UsualCamera> cameras, Findings& findings) {
  const UsualCamera* wrist = nullptr;
  const UsualCamera* stand = nullptr;
  for (const UsualCamera& camera : cameras) {
    const CameraMount mount = camera_mount_named(camera.feature->name);
    const UsualCamera*& most_moving = mount == CameraMount::Wrist ? wrist : stand;
    if (mount == CameraMount::Head) continue;
    if (most_moving == nullptr || camera.look.moving_share > most_moving->look.moving_share) most_moving = &camera;
  }
  if (wrist == nullptr || stand == nullptr) return;
  const double share = stand->look.moving_share;
  if (share < 0.6 || wrist->look.moving_share > share / 2) return;
  findings.warn("cameras-exchanged", {.feature = wrist->feature->name},
                "it is named as a camera on the wrist, but in most episodes only {:.0f}% of its picture moves, and "
                "{:.0f}% of that of '{}'",
                100 * wrist->look.moving_share, 100 * share, stand->feature->name);
}

}  // namespace

Impression impression_of(const Footage& footage, Coding coding) {
  if (!footage.has_levels) return {};
  std::vector<double> details;
  details.reserve(footage.pictures.size());
  for (const Footage::Picture& picture : footage.pictures) details.push_back(picture.contrast);
  for (const Footage::Packet& packet : footage.packets) {
    if (packet.is_key && footage.pictures.empty()) details.push_back(packet.size);
  }
  return {static_cast<float>(median_of(std::move(details))), footage.pictures.empty() ? coding : Coding::Raw,
          footage.look ? std::make_unique<const Look>(*footage.look) : nullptr};
}

std::vector<int64_t> report_looks(const DatasetInfo& info, const Impressions& impressions, Findings& findings) {
  std::set<int64_t> faulty;
  std::vector<UsualCamera> cameras;
  for (const auto& [position, episodes] : impressions) {
    report_faint(info.schema.features[position], episodes, faulty, findings);
    UsualCamera camera = usual_camera(info.schema.features[position], episodes);
    if (!camera.chosen.empty()) cameras.push_back(std::move(camera));
  }
  for (int64_t episode = 0; cameras.size() > 1 && episode < std::ssize(*cameras.front().episodes); ++episode) {
    check_interrupt();
    if (!faulty.contains(episode) && report_exchange(cameras, episode, findings)) faulty.insert(episode);
  }
  for (const UsualCamera& camera : cameras) {
    report_colours(camera, faulty, findings);
    report_always_blue(camera, cameras, findings);
  }
  report_always_exchanged(cameras, findings);
  return {faulty.begin(), faulty.end()};
}

}  // namespace robospool::takes
