#include "jobs/listing.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/progress.h"
#include "jobs/check.h"
#include "model/columns.h"
#include "model/feature_roles.h"
#include "model/sweep.h"
#include "model/value_json.h"
#include "table/csv_text.h"
#include "views/dataset_view.h"
#include "views/edit_list.h"
#include "views/episode_digest.h"
#include "views/scores.h"

namespace robospool {
namespace {

constexpr int64_t kWidestListedField = 64;
constexpr size_t kLongestCell = 32'000;

template <typename Cell>
ListedColumn listed_column(std::string_view name, int64_t count, const Cell& cell) {
  ListedColumn column{std::string(name)};
  column.cells.reserve(count);
  for (int64_t row = 0; row < count; ++row) column.cells.emplace_back(cell(row));
  return column;
}

/// Whether a cell can hold it, and would mean the same to an edit list for the stored dataset. What counts steps would
/// not, after a trim.
bool is_listed_field(const Feature& feature) {
  if (feature.scope != Scope::Episode || feature.dtype == DType::Binary || !has_json_form(feature.type())) return false;
  if (is_fixed(feature.shape) && value_count(feature.shape) > kWidestListedField) return false;
  return !is_reserved_column(feature.name) && std::ranges::none_of(roles_of(feature), [](const RoleRun& run) {
    return points_into_episode(run.role) || run.role == Role::StepCount ||
           (is_bookkeeping(run.role) && run.role != Role::EpisodeName);
  });
}

Listing list_contents(const Dataset& dataset, bool passes_damage, const Resources& resources) {
  const Schema& schema = dataset.schema();
  const std::vector<Json> empty(dataset.size());
  Listing listing = {{"length", empty}, {"task", empty}};
  std::vector<size_t> fields;
  for (size_t i = 0; i < schema.features.size(); ++i) {
    if (i == schema.task_position() || !is_listed_field(schema.features[i])) continue;
    fields.push_back(i);
    listing.push_back({schema.features[i].name, empty});
  }
  ReadRequest request = request_for(schema, fields, Access::Sparse);
  if (const auto task = schema.task_position()) request.features[*task] = true;
  Progress progress("Listing", dataset.size());
  sweep(dataset, dataset.size(), resources.threads, [&](int64_t number) {
    try {
      const Episode episode = within({.episode = number}, [&] { return dataset.read(number, request); });
      listing[0].cells[number] = episode.length;
      if (episode.length > 0) {
        listing[1].cells[number] = escape_text(texts_of(slice_rows(tasks_of(schema, episode), 0, 1)).front());
      }
      for (size_t i = 0; i < fields.size(); ++i) {
        listing[2 + i].cells[number] = value_to_json(episode.columns[fields[i]].values, 0);
      }
    } catch (const Error& error) {
      if (!passes_damage || !is_about_the_data(error)) throw;
    }
    progress.advance();
  });
  return listing;
}

/// For each episode, in the order of the report.
std::vector<std::vector<std::string>> codes_by_episode(const Dataset& dataset, bool is_deep,
                                                       const Resources& resources) {
  const ReadOptions reading{.resources = resources};
  std::vector<std::vector<std::string>> codes(dataset.size());
  for (const Finding& finding : check(dataset, {.deep = is_deep}, reading).findings) {
    for (const int64_t episode : finding.episodes) {
      if (std::ranges::count(codes[episode], finding.code) == 0) codes[episode].push_back(finding.code);
    }
  }
  return codes;
}

}  // namespace

OptionTable options_of(ListOptions& list) {
  return {{"--quick", "", &list.quick, "Leave out the findings and the scores"},
          {"--deep", "", &list.deep, "Decode every picture for the findings, as check --deep does"}};
}

Listing list_places(const DatasetView& view) {
  const int64_t count = view.dataset->size();
  Listing listing = {listed_column("episode", count, [&](int64_t row) { return view.numbers[row]; })};
  const std::vector<Split>& splits = view.dataset->info().splits;
  if (!view.numbered_split.empty() || splits.size() > 1) {
    ListedColumn column{"split"};
    for (const Split& split : splits) {
      column.cells.insert(column.cells.end(), split.episodes.value(),
                          Json(view.numbered_split.empty() ? split.name : view.numbered_split));
    }
    listing.push_back(std::move(column));
  }
  if (std::ranges::any_of(view.cuts, [](const auto& cut) { return cut.has_value(); })) {
    for (const bool is_start : {true, false}) {
      listing.push_back(listed_column(is_start ? "start" : "end", count, [&](int64_t row) {
        const std::optional<StepRange>& cut = view.cuts[row];
        return cut ? Json(is_start ? cut->first : cut->end()) : Json();
      }));
    }
  }
  return listing;
}

Listing list_judgements(const DatasetView& view, const ListOptions& options, const Resources& resources) {
  if (options.quick && options.deep) throw Error(ErrorKind::Usage, "--quick leaves out what --deep would find");
  if (options.quick) return {};
  const Peers peers = peers_of(view);
  const int64_t count = view.dataset->size();
  const auto codes = codes_by_episode(*peers.dataset, options.deep, resources);
  Listing listing = {listed_column("findings", count, [&](int64_t row) { return codes[peers.positions[row]]; })};
  const std::vector<Scores> scores = score_episodes(peers.dataset, resources);
  for (const ScoreColumn& column : kScoreColumns) {
    listing.push_back(listed_column(column.name, count,
                                    [&](int64_t row) { return or_null(scores[peers.positions[row]].*column.value); }));
  }
  listing.push_back(listed_column("score.nearest_episode", count, [&](int64_t row) {
    const std::optional<int64_t> nearest = scores[peers.positions[row]].nearest_episode;
    return nearest ? Json(peers.numbers[*nearest]) : Json();
  }));
  return listing;
}

Listing list_episodes(const DatasetView& view, const ListOptions& options, const Resources& resources) {
  Listing listing = list_places(view);
  Listing judgements = list_judgements(view, options, resources);
  std::ranges::move(list_contents(*view.dataset, !options.quick, resources), std::back_inserter(listing));
  std::ranges::move(judgements, std::back_inserter(listing));
  return listing;
}

ListedColumn list_digests(const DatasetView& view, const Resources& resources) {
  std::vector<Json> digests(view.dataset->size());
  sweep(*view.dataset, std::ssize(digests), resources.threads,
        [&](int64_t row) { digests[row] = digest_of_stored_episode(view, row); });
  return {std::string(kDigestColumn), std::move(digests)};
}

void add_digests(Listing& listing, const Dataset& stored, const Resources& resources) {
  const std::vector<Json>& numbers = listing.front().cells;
  std::vector<Json> digests(numbers.size());
  sweep(stored, std::ssize(numbers), resources.threads,
        [&](int64_t row) { digests[row] = digest_of_episode(stored, numbers[row].get<int64_t>()); });
  listing.push_back({std::string(kDigestColumn), std::move(digests)});
}

Json to_json(const Listing& listing) {
  Json rows = Json::array();
  for (size_t row = 0; row < listing.front().cells.size(); ++row) {
    Json& object = rows.emplace_back(Json::object());
    for (const ListedColumn& column : listing) object[column.name] = column.cells[row];
  }
  return rows;
}

std::string to_csv(const Listing& listing) {
  std::vector<Json> cells(listing.size());
  std::ranges::transform(listing, cells.begin(), [](const ListedColumn& column) { return Json(column.name); });
  std::string text = csv_record(cells);
  for (size_t row = 0; row < listing.front().cells.size(); ++row) {
    std::ranges::transform(listing, cells.begin(), [&](const ListedColumn& column) {
      const Json& cell = column.cells[row];
      // A spreadsheet would cut it short and save it so, whereas an empty cell changes nothing.
      if (cell.is_string() && cell.get_ref<const std::string&>().size() > kLongestCell) return Json();
      return column.name == "findings" ? Json(fmt::to_string(fmt::join(cell.get<std::vector<std::string>>(), " ")))
                                       : cell;
    });
    text += csv_record(cells);
  }
  return text;
}

}  // namespace robospool
