#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "views/mapped.h"
#include "views/view_options.h"

/// A view is stored datasets under an ordered list of operations: a set of options, a selection of episodes, or a
/// function. Each operation makes a new view out of earlier ones, and every job takes the result.
namespace robospool {

/// What a view is to be written as.
struct ViewBinding {
  /// A format's name, or empty for a view that is only read.
  std::string consumer;
  /// Whether a built-in recipe may apply by itself. It may not once a later operation has named a recipe.
  bool allows_unasked_recipe = true;
  ReadOptions reading;
};

/// One operation, which holds the views before it.
struct ViewOperation {
  /// Applies it anew. The episodes are always the same; a recipe may give them other features.
  std::function<DatasetPtr(const ViewBinding&)> apply;
  /// Whether it or an operation before it has a `recipe` option.
  bool names_recipe = false;
};

/// The episodes among which those of a view are judged and scored.
struct Peers {
  DatasetPtr dataset;
  /// As DatasetView::numbers.
  std::vector<int64_t> numbers;
  /// Where each of the view's episodes is among them.
  std::vector<int64_t> positions;
};

struct DatasetView {
  DatasetPtr dataset;
  /// For each episode, the number that --drop-episodes takes for it beside the options that opened the stored datasets:
  /// its position in the chosen split, before any filter. The pieces of an episode that was cut share one.
  std::vector<int64_t> numbers;
  /// The --split expression within which `numbers` count, or empty if they run through all splits.
  std::string numbered_split;
  /// As `numbers`, but as the stored datasets count their episodes, one dataset after another.
  std::vector<int64_t> stored_numbers;
  /// For each episode that an edit list cut out of a longer one, its steps there.
  std::vector<std::optional<StepRange>> cuts;
  /// The stored datasets beneath it.
  std::vector<DatasetPtr> stored;
  /// The same, as they were named.
  std::vector<Path> paths;
  /// What the operations were given, with a digest of each file that they read. A job that resumes must have the same.
  Json conditions = Json::object();
  ViewOperation last_operation;
  /// Set if the last operation has a --where. Use peers_of().
  std::function<Peers()> peers;
};

/// The episodes that the view's --where chose from, under its other options. Without one, the view's own.
Peers peers_of(const DatasetView& view);

using ViewSource = std::variant<Path, DatasetView>;

/// Runs a test that reads every episode, such as --where. It gives a flag for each: whether it is dropped.
using FilterRun = std::function<std::vector<bool>()>;

/// Gives what `run` would for these episodes, perhaps from an earlier run over the same sources with the same options.
/// `filter` tells apart the tests of one view.
using VerdictKeeper = std::function<std::vector<bool>(std::string_view filter, const std::vector<int64_t>& episodes,
                                                      const FilterRun& run)>;

/// The sources as one dataset, seen through `options`. Its feature names are unique. Episode numbers in `options` are
/// positions in the sources as they are given. `consumer` is as for bind_view(). Each test that reads every episode
/// goes through `keeper`, if there is one, which the view does not hold on to.
DatasetView make_view(const std::vector<ViewSource>& sources, const ViewOptions& options, const ReadOptions& reading,
                      std::string_view consumer = {}, const VerdictKeeper& keeper = {});

/// The dataset of make_view(), for stored sources.
DatasetPtr open_view(const std::vector<Path>& sources, const ViewOptions& options, const ReadOptions& reading,
                     std::string_view consumer = {});

/// These episodes, in this order and in their splits. They may repeat. Throws Usage if they go back to an earlier
/// split.
DatasetView select_view(const DatasetView& view, const std::vector<int64_t>& episodes);

/// Features that the function does not name are untouched, so their pictures are still copied. The caller adds whatever
/// identifies the function to the conditions of a job.
DatasetView map_view(const DatasetView& view, EpisodeFunction function, const std::shared_ptr<Findings>& findings = {});

/// As a consumer: whichever format the first source has.
inline constexpr std::string_view kOwnFormat = "own";

/// The view as it is to be written in the format `consumer`, for which a built-in recipe may apply by itself. The
/// operations are applied anew, back to the last function, which goes on seeing what it saw.
DatasetView bind_view(const DatasetView& view, std::string_view consumer, const ReadOptions& reading);

}  // namespace robospool
