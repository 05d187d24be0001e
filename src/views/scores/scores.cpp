#include "views/scores.h"

#include <algorithm>
#include <cmath>

#include "base/hash.h"
#include "base/progress.h"
#include "model/columns.h"
#include "model/sweep.h"
#include "views/episodes.h"
#include "views/scores/calibration.h"
#include "views/scores/nearest.h"
#include "views/steps/action_roles.h"
#include "views/view.h"

namespace robospool::scores {
namespace {

constexpr int64_t kSampledEpisodes = 32;
constexpr int64_t kSampledSteps = 2000;
/// The robot rests where it gets less than this share as far as usual within a window of this many seconds.
constexpr double kRestShare = 0.1;
constexpr double kWindowSeconds = 0.25;
constexpr double kLongestWindow = 16;
/// Paths are compared at this many moments. Where that makes more numbers than a sketch holds, they are added into it
/// with random signs, which keeps distances to within a few percent.
constexpr int64_t kMoments = 16;
constexpr int64_t kWidestSketch = 256;

/// One Series for each coordinate, in shares of its usual range.
using Paths = std::vector<Series>;

/// Scores single episodes against a sample of the dataset.
class Scorer {
 public:
  Scorer(std::vector<Element> elements, std::span<const Signals> sample, std::optional<double> fps)
      : usual_(calibrate(std::move(elements), sample)),
        window_(std::llround(std::clamp(kWindowSeconds * fps.value_or(0), 1.0, kLongestWindow))) {
    double count = 0;
    for (const Signals& signals : sample) {
      for (const double reach : reaches_in(paths_of(signals))) {
        // A wild value must not make all else look like rest.
        usual_reach_ += std::min(reach, 1.0);
        count += 1;
      }
    }
    usual_reach_ /= std::max(count, 1.0);
    const bool has_state = std::ranges::any_of(usual_.coordinates, [&](const Coordinate& one) {
      return one.moves && usual_.elements[one.element].role == Role::State;
    });
    for (size_t i = 0; i < usual_.coordinates.size(); ++i) {
      const Coordinate& coordinate = usual_.coordinates[i];
      if (coordinate.moves && (!has_state || usual_.elements[coordinate.element].role == Role::State)) {
        compared_.push_back(i);
      }
    }
    for (int64_t i = 0; i < std::ssize(compared_) * kMoments; ++i) {
      signs_.push_back((Hasher().add(i).digest().low & 1U) != 0 ? 1 : -1);
    }
  }

  int64_t sketch_width() const { return std::min(std::ssize(signs_), kWidestSketch); }

  /// All but the distance, which is that between two episodes' sketches. `sketch` starts as zeros.
  Scores score(const Signals& signals, std::span<float> sketch) const {
    const Paths paths = paths_of(signals);
    draw_sketch(paths, sketch);
    return {idle_share(paths), smoothness(paths), tracking_error(signals)};
  }

 private:
  Paths paths_of(const Signals& signals) const {
    Paths paths;
    for (const Coordinate& coordinate : usual_.coordinates) {
      paths.push_back(path_of(usual_.elements[coordinate.element], signals[coordinate.element]));
      for (double& value : paths.back()) value = coordinate.moves ? value / coordinate.range : 0;
    }
    return paths;
  }

  /// For each step at which a window starts, the farthest that the robot gets from there within it.
  Series reaches_in(const Paths& paths) const {
    Series reaches(paths.empty() ? 0 : std::max<int64_t>(0, std::ssize(paths.front()) - window_));
    Series squares(reaches.size());
    for (int64_t ahead = 1; ahead <= window_; ++ahead) {
      std::ranges::fill(squares, 0);
      for (const Series& path : paths) {
        for (size_t step = 0; step < squares.size(); ++step) {
          squares[step] += (path[step + ahead] - path[step]) * (path[step + ahead] - path[step]);
        }
      }
      for (size_t step = 0; step < squares.size(); ++step) reaches[step] = std::max(reaches[step], squares[step]);
    }
    for (double& reach : reaches) reach = std::sqrt(reach);
    return reaches;
  }

  std::optional<double> idle_share(const Paths& paths) const {
    const Series reaches = reaches_in(paths);
    if (reaches.empty()) return std::nullopt;
    int64_t idle = 0;
    for (int64_t step = 0, counted_to = 0; step < std::ssize(reaches); ++step) {
      if (reaches[step] > kRestShare * usual_reach_) continue;
      idle += step + window_ - std::max(step, counted_to);
      counted_to = step + window_;
    }
    return static_cast<double>(idle) / static_cast<double>(paths.front().size() - 1);
  }

  std::optional<double> smoothness(const Paths& paths) const {
    double changes = 0;
    double most = 0;
    for (size_t i = 0; i < paths.size(); ++i) {
      if (usual_.elements[usual_.coordinates[i].element].is_gripper) continue;
      const Series& path = paths[i];
      for (size_t step = 2; step < path.size(); ++step) {
        const double before = path[step - 1] - path[step - 2];
        const double after = path[step] - path[step - 1];
        changes += (after - before) * (after - before);
        most += 2 * (after * after + before * before);
      }
    }
    return most > 0 && std::isfinite(most) ? std::optional(1 - std::sqrt(changes / most)) : std::nullopt;
  }

  std::optional<double> tracking_error(const Signals& signals) const {
    double squares = 0;
    double count = 0;
    for (const Follower& follower : usual_.followers) {
      follower.for_each_pair(signals, 1, [&](double commanded, double reached) {
        const double error = (commanded - reached) / follower.range;
        squares += error * error;
        count += 1;
      });
    }
    return count > 0 && std::isfinite(squares) ? std::optional(std::sqrt(squares / count)) : std::nullopt;
  }

  void draw_sketch(const Paths& paths, std::span<float> sketch) const {
    // Far beyond any robot's values, and still safe to square as floats.
    constexpr double kLargest = 1e12;
    const double weight = 1 / std::sqrt(static_cast<double>(signs_.size()));
    for (int64_t i = 0; i < std::ssize(signs_); ++i) {
      const Series& path = paths[compared_[i / kMoments]];
      const double moment = static_cast<double>(i % kMoments * (std::ssize(path) - 1)) / (kMoments - 1);
      const auto before = static_cast<size_t>(moment);
      const double value =
          std::lerp(path[before], path[std::min(before + 1, path.size() - 1)], moment - std::floor(moment));
      sketch[i % std::ssize(sketch)] +=
          static_cast<float>(signs_[i] * weight * std::fmax(-kLargest, std::fmin(value, kLargest)));
    }
  }

  const Calibration usual_;
  const int64_t window_;
  double usual_reach_ = 0;
  /// The coordinates by which episodes are compared.
  std::vector<size_t> compared_;
  /// For each of those at each moment.
  std::vector<double> signs_;
};

/// The sketches are those of all episodes, of which only those that were scored count.
void add_distances(std::vector<float> sketches, int64_t width, const std::vector<char>& is_scored, int threads,
                   std::vector<Scores>& all) {
  std::vector<int64_t> episodes;
  for (int64_t episode = 0; episode < std::ssize(all); ++episode) {
    if (is_scored[episode] == 0) continue;
    if (std::ssize(episodes) < episode) {
      std::copy_n(sketches.begin() + episode * width, width, sketches.begin() + std::ssize(episodes) * width);
    }
    episodes.push_back(episode);
  }
  sketches.resize(episodes.size() * width);
  const std::vector<Neighbour> nearest = nearest_neighbours(sketches, width, threads);
  for (size_t i = 0; i < episodes.size(); ++i) {
    if (nearest[i].point < 0) continue;
    all[episodes[i]].nearest_distance = std::sqrt(nearest[i].squared_distance);
    all[episodes[i]].nearest_episode = episodes[nearest[i].point];
  }
}

/// The source with one more episode field for each score.
class Scored : public View {
 public:
  Scored(DatasetPtr source, std::vector<Scores> scores) : View(std::move(source)), scores_(std::move(scores)) {
    for (const ScoreColumn& column : kScoreColumns) {
      info_.schema.features.push_back(
          {.name = std::string(column.name), .scope = Scope::Episode, .dtype = DType::Float64});
    }
  }

  Episode read(int64_t episode, const ReadRequest& request) const override {
    ReadRequest own = request;
    if (!own.features.empty()) own.features.resize(source_->schema().features.size());
    Episode result = source_->read(episode, own);
    for (const ScoreColumn& column : kScoreColumns) {
      const std::array value = {(scores_[episode].*column.value).value_or(std::nan(""))};
      result.columns.push_back({.values = number_column(value)});
    }
    return result;
  }

 private:
  const std::vector<Scores> scores_;
};

}  // namespace
}  // namespace robospool::scores

namespace robospool {

std::vector<Scores> score_episodes(const DatasetPtr& dataset, const Resources& resources, bool stops_at_damage) {
  const int64_t size = dataset->size();
  std::vector<Scores> all(size);
  const std::vector<scores::Element> elements = scores::elements_of(infer_action_roles(dataset).dataset->schema());
  if (elements.empty()) return all;
  ReadRequest request = request_for(dataset->schema(), {}, Access::Sparse);
  for (const scores::Element& element : elements) request.features[element.feature] = true;
  const auto read = [&](int64_t episode, bool is_sample) {
    try {
      return scores::signals_of(elements, is_sample ? dataset->read_span(episode, {0, scores::kSampledSteps}, request)
                                                    : dataset->read(episode, request));
    } catch (Error& error) {
      if (!stops_at_damage && is_about_the_data(error)) return scores::Signals();
      error.at({.episode = episode});
      throw;
    }
  };

  Progress progress("Scoring", size);
  std::vector<scores::Signals> sample(std::min(size, scores::kSampledEpisodes));
  sweep(*dataset, std::ssize(sample), resources.threads,
        [&](int64_t i) { sample[i] = read(i * size / std::ssize(sample), /*is_sample=*/true); });
  std::erase(sample, scores::Signals());
  const scores::Scorer scorer(elements, sample, dataset->info().fps);

  const int64_t width = scorer.sketch_width();
  std::vector<float> sketches(size * width);
  std::vector<char> is_scored(size, 0);
  sweep(*dataset, size, resources.threads, [&](int64_t episode) {
    const scores::Signals signals = read(episode, /*is_sample=*/false);
    is_scored[episode] = signals.empty() ? 0 : 1;
    if (!signals.empty()) all[episode] = scorer.score(signals, std::span(sketches).subspan(episode * width, width));
    progress.advance();
  });
  if (width > 0) scores::add_distances(std::move(sketches), width, is_scored, resources.threads, all);
  return all;
}

DatasetPtr with_scores_for(std::string_view expression, DatasetPtr source, std::span<const int64_t> episodes,
                           const Resources& resources) {
  const auto is_asked_for = [&](const ScoreColumn& column) {
    return expression.find(column.name) != std::string_view::npos && !source->schema().find(column.name);
  };
  if (std::ranges::none_of(kScoreColumns, is_asked_for)) return source;
  const std::vector<Scores> found = score_episodes(
      select_episodes(source, {{"train", {episodes.begin(), episodes.end()}}}), resources, /*stops_at_damage=*/true);
  for (const ScoreColumn& column : kScoreColumns) {
    const auto has_it = [&](const Scores& one) { return (one.*column.value).has_value(); };
    if (!is_asked_for(column) || found.empty() || std::ranges::any_of(found, has_it)) continue;
    throw Error(ErrorKind::Usage, "--where: no episode has a {}", column.name)
        .advise("docs/listing.md says what each score needs.");
  }
  std::vector<Scores> all(source->size());
  for (size_t i = 0; i < episodes.size(); ++i) all[episodes[i]] = found[i];
  return std::make_shared<scores::Scored>(std::move(source), std::move(all));
}

}  // namespace robospool
