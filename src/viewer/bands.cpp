#include "viewer/bands.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "model/columns.h"
#include "model/feature_roles.h"
#include "model/value_json.h"
#include "views/steps/labels.h"

namespace robospool::viewer {
namespace {

constexpr size_t kMostSpans = 200;
constexpr size_t kSpanTextLength = 200;

/// An entry's first text that is not about its kind.
std::string wording_of(const Json& entry) {
  if (member(entry, "content").is_string()) return entry["content"].get<std::string>();
  const auto text = std::ranges::find_if(entry, [](const Json& value) { return value.is_string(); });
  return text == entry.end() ? "" : text->get<std::string>();
}

class BandFinder {
 public:
  BandFinder(const DatasetInfo& info, const Episode& episode) : info_(info), episode_(episode) {}

  void add(size_t position) {
    const Feature& feature = info_.schema.features[position];
    const ArrayPtr& column = episode_.columns[position].values;
    if (!column || length_of(column) == 0) return;
    const std::vector<RoleRun> roles = roles_of(feature);
    const auto start = std::ranges::find_if(roles, is_start, &RoleRun::role);
    const auto end = std::ranges::find_if(roles, is_end, &RoleRun::role);
    if (const auto timeline = std::ranges::find(roles, Role::Timeline, &RoleRun::role); timeline != roles.end()) {
      add_timeline(feature, value_to_json(column, 0), timeline->field);
    } else if (start != roles.end() && start->field.empty()) {
      add_parallel_lists(feature, start->role, column);
    } else if (start != roles.end() && end != roles.end()) {
      Json spans = Json::array();
      for (const Json& entry : value_to_json(column, 0)) {
        add_span(spans, step_at(start->role, member(entry, start->field)),
                 step_at(end->role, member(entry, end->field)), wording_of(entry));
      }
      add_band(feature.name, std::move(spans));
    } else if (feature.scope == Scope::Step && value_count(feature.shape) == 1 &&
               role_of(feature) != Role::TaskNumber) {
      add_runs(feature, column);
    }
  }

  Json take() { return std::move(bands_); }

 private:
  /// The first step that is not before this start or end. Empty for a value that stands for none.
  std::optional<int64_t> step_at(Role role, const Json& value) const {
    if (!value.is_number() || value.get<double>() < 0) return {};
    double step = value.get<double>() + (role == Role::LastStep ? 1 : 0);
    if (is_in_seconds(role)) {
      if (!info_.fps) return {};
      step = (step - first_time()) * *info_.fps;
    }
    // Seconds are often float32, which may put them a little after their step.
    return static_cast<int64_t>(std::clamp(std::ceil(step - 0.01), 0.0, static_cast<double>(episode_.length)));
  }

  double first_time() const {
    for (size_t i = 0; i < episode_.columns.size(); ++i) {
      const Feature& feature = info_.schema.features[i];
      const ArrayPtr& times = episode_.columns[i].values;
      if (!times || length_of(times) == 0 || !feature.is_dense_numbers() || role_of(feature) != Role::Time) continue;
      const double time = numbers_as_doubles(slice_rows(times, 0, 1)).at(0);
      if (std::isfinite(time)) return time;
    }
    return 0;
  }

  static void add_span(Json& spans, std::optional<int64_t> first, std::optional<int64_t> end, std::string_view text) {
    if (first && end && *first < *end) spans.push_back({*first, *end, shortened(text, kSpanTextLength)});
  }

  /// Datasets say the same in steps and in seconds, or as a text and its number.
  void add_band(const std::string& name, Json spans) {
    const auto says_same = [&](const Json& band) {
      return std::ranges::equal(band["spans"], spans, [](const Json& left, const Json& right) {
        return left[2] == right[2] && std::abs(left[0].get<int64_t>() - right[0].get<int64_t>()) <= 1;
      });
    };
    if (spans.empty() || spans.size() > kMostSpans || std::ranges::any_of(bands_, says_same)) return;
    bands_.push_back({{"name", name}, {"spans", std::move(spans)}});
  }

  void add_runs(const Feature& feature, const ArrayPtr& column) {
    std::vector<std::string_view> texts;
    if (const std::vector<std::string>* table = info_.table_of(feature)) {
      for (const double number : numbers_as_doubles(column)) {
        const bool is_listed = number >= 0 && number < static_cast<double>(table->size());
        texts.push_back(is_listed ? std::string_view((*table)[static_cast<size_t>(number)]) : std::string_view());
      }
    } else if (feature.is_scalar_text()) {
      texts = texts_of(column);
    }
    Json spans = Json::array();
    for (int64_t first = 0, end = 0; first < std::ssize(texts) && spans.size() <= kMostSpans; first = end) {
      while (end < std::ssize(texts) && texts[end] == texts[first]) ++end;
      if (!texts[first].empty() && end - first < std::ssize(texts)) add_span(spans, first, end, texts[first]);
    }
    add_band(feature.name, std::move(spans));
  }

  /// As in SARM's `sparse_subtask_start_frames`, with its `_end_frames` and `_names`.
  void add_parallel_lists(const Feature& feature, Role role, const ArrayPtr& column) {
    const Schema& schema = info_.schema;
    const auto list_in = [](const ArrayPtr& values) {
      const Json value = values ? value_to_json(values, 0) : Json();
      return value.is_array() ? value : Json::array({value});
    };
    const std::string stem = feature.name.substr(0, feature.name.rfind("start"));
    const auto ends_at = schema.find(replaced(feature.name, "start", "end"));
    const auto names_at = schema.find(stem + "names");
    if (!ends_at) return;
    const Role end_role = role_of(schema.features[*ends_at]);
    if (!is_end(end_role)) return;
    const Json starts = list_in(column);
    const Json ends = list_in(episode_.columns[*ends_at].values);
    const Json names = list_in(names_at ? episode_.columns[*names_at].values : nullptr);
    Json spans = Json::array();
    for (size_t i = 0; i < std::min(starts.size(), ends.size()); ++i) {
      const std::string text = i < names.size() && names[i].is_string() ? names[i].get<std::string>() : "";
      add_span(spans, step_at(role, starts[i]), step_at(end_role, ends[i]), text);
    }
    add_band(stem.empty() ? feature.name : stem.substr(0, stem.size() - 1), std::move(spans));
  }

  void add_timeline(const Feature& feature, const Json& entries, const std::string& field) {
    std::map<std::string, std::map<int64_t, std::string>> by_style;
    for (const Json& entry : entries) {
      const std::optional<int64_t> step = step_at(Role::Timeline, member(entry, field));
      if (step) by_style[text_member(entry, "style", feature.name)][*step] = wording_of(entry);
    }
    for (const auto& [style, starts] : by_style) {
      Json spans = Json::array();
      for (auto entry = starts.begin(); entry != starts.end(); ++entry) {
        const auto next = std::next(entry);
        add_span(spans, entry->first, next == starts.end() ? episode_.length : next->first, entry->second);
      }
      add_band(style, std::move(spans));
    }
  }

  const DatasetInfo& info_;
  const Episode& episode_;
  Json bands_ = Json::array();
};

}  // namespace

Json describe_bands(const DatasetInfo& info, const Episode& episode) {
  BandFinder finder(info, episode);
  for (size_t i = 0; i < episode.columns.size(); ++i) {
    try {
      finder.add(i);
    } catch (const Error& error) {
      if (!is_about_the_data(error)) throw;
    }
  }
  return finder.take();
}

}  // namespace robospool::viewer
