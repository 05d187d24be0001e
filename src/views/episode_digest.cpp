#include "views/episode_digest.h"

#include <algorithm>
#include <cmath>

#include "base/hash.h"
#include "base/parallel.h"
#include "base/text.h"
#include "model/columns.h"
#include "model/feature_roles.h"
#include "views/content.h"
#include "views/recipe/reading.h"

namespace robospool {
namespace {

constexpr int64_t kWidestDigested = 256;

/// By name, since formats order them differently.
std::vector<size_t> digested_features(const Schema& schema) {
  std::vector<size_t> positions;
  for (size_t i = 0; i < schema.features.size(); ++i) {
    const Feature& feature = schema.features[i];
    if (feature.scope != Scope::Step || !feature.is_dense_numbers()) continue;
    if (!is_float(feature.dtype) || value_count(feature.shape) > kWidestDigested) continue;
    if (!is_bookkeeping(role_of(feature)) && !has_role(feature, Role::FromTask)) positions.push_back(i);
  }
  std::ranges::sort(positions, {}, [&](size_t i) { return schema.features[i].name; });
  return positions;
}

/// For an episode that its floats do not tell from others.
void add_other_content(Hasher& hasher, const Dataset& dataset, int64_t episode) {
  const Schema& schema = dataset.schema();
  bool has_camera = false;
  for (size_t i = 0; i < schema.features.size(); ++i) {
    const Feature& feature = schema.features[i];
    if (feature.camera ? std::exchange(has_camera, true) : !is_signal(feature)) continue;
    const Column column = dataset.read(episode, request_for(schema, {i}, Access::Sparse)).columns[i];
    hasher.add((feature.camera ? digest_of_pictures(column.clip) : digest_of_values(column.values)).hex());
  }
}

std::pair<const Dataset*, int64_t> stored_episode(const DatasetView& view, int64_t episode) {
  int64_t number = view.stored_numbers[episode];
  auto dataset = view.stored.begin();
  for (; number >= (*dataset)->size(); ++dataset) number -= (*dataset)->size();
  return {dataset->get(), number};
}

/// A row that was made for a stored episode also fits what a view made of it, unless it names steps that the view has
/// numbered anew.
bool is_made_for(const Json& digest, bool names_steps, const DatasetView& view, int64_t episode) {
  const auto [stored, number] = stored_episode(view, episode);
  if (digest == digest_of_episode(*stored, number)) {
    return !names_steps || view.dataset.get() == stored || view.dataset->length(episode) == stored->length(number);
  }
  return digest == digest_of_episode(*view.dataset, episode);
}

}  // namespace

std::string digest_of_episode(const Dataset& dataset, int64_t episode) {
  const Schema& schema = dataset.schema();
  const std::vector<size_t> features = digested_features(schema);
  Hasher hasher;
  try {
    const Episode content = dataset.read(episode, request_for(schema, features, Access::Sparse));
    hasher.add(content.length);
    bool changes = false;
    for (const size_t i : features) {
      const std::vector<double> values = numbers_as_doubles(content.columns[i].values);
      hasher.add(std::string_view(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)));
      const auto width = static_cast<size_t>(value_count(schema.features[i].shape));
      for (size_t k = width; k < values.size() && !changes; ++k) changes = std::abs(values[k] - values[k - width]) > 0;
    }
    if (!changes) add_other_content(hasher, dataset, episode);
  } catch (const Error& error) {
    if (!is_about_the_data(error)) throw;
    hasher.add("unreadable");
  }
  return "a" + hasher.digest().hex().substr(0, 12);
}

std::string digest_of_stored_episode(const DatasetView& view, int64_t episode) {
  const auto [dataset, number] = stored_episode(view, episode);
  return digest_of_episode(*dataset, number);
}

DatasetView stored_episodes(const Path& path, const ViewOptions& options, const DatasetView& view,
                            ReadOptions reading) {
  if (to_json(options).empty()) return view;
  reading = with_layout_of(options.recipe, reading);
  reading.findings = std::make_shared<Findings>();
  return make_view({path}, {.fps = options.fps, .split = view.numbered_split}, reading);
}

std::vector<const Sheet::Row*> rows_for_other_episodes(const Sheet& list, const std::vector<DatasetView>& sources,
                                                       const std::vector<int64_t>& episodes,
                                                       const Resources& resources) {
  const std::optional<size_t> digests = list.find(kDigestColumn);
  if (!digests) return {};
  const size_t numbers = list.find("episode").value();
  const std::optional<size_t> starts = list.find("start");
  const std::optional<size_t> ends = list.find("end");
  std::vector<const Sheet::Row*> others(list.rows.size());
  parallel_for(std::ssize(list.rows), resources.threads, [&](int64_t i) {
    const Sheet::Row& row = list.rows[i];
    const std::optional<Json> number = list.number(row.cells[numbers]);
    if (row.cells[*digests].is_null() || !number) return;
    others[i] = &row;
    const auto position = number->get<double>();
    if (!(position >= 0 && position < static_cast<double>(episodes.size()))) return;
    int64_t episode = episodes[static_cast<size_t>(position)];
    auto source = sources.begin();
    for (; episode >= source->dataset->size(); ++source) episode -= source->dataset->size();
    const auto is_given = [&](std::optional<size_t> column) { return column && !row.cells[*column].is_null(); };
    if (is_made_for(row.cells[*digests], is_given(starts) || is_given(ends), *source, episode)) others[i] = nullptr;
  });
  std::erase(others, nullptr);
  return others;
}

void require_same_episodes(const Sheet& list, const std::vector<DatasetView>& sources,
                           const std::vector<int64_t>& episodes, const Resources& resources) {
  const std::vector<const Sheet::Row*> others = rows_for_other_episodes(list, sources, episodes, resources);
  if (others.empty()) return;
  const Json& number = others.front()->cells[list.find("episode").value()];
  const std::optional<size_t> splits = list.find("split");
  const Json split = splits ? others.front()->cells[*splits] : Json();
  const std::string if_split = split.is_string() ? fmt::format(" If it was made with --split {}, give that.",
                                                               shell_quoted(split.get<std::string>()))
                                                 : "";
  throw Error(ErrorKind::Usage, "{}: episode {} is not the one that this row was made for ({} of {} rows are so)",
              list.place_of(*others.front()), number.is_string() ? number.get<std::string>() : dump_json(number),
              others.size(), list.rows.size())
      .at({.file = list.file})
      .advise(fmt::format("The list is for another dataset or --split, or the dataset has changed since.{} To apply it "
                          "all the same, delete its column '{}'.",
                          if_split, kDigestColumn));
}

}  // namespace robospool
