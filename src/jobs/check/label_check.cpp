#include "jobs/check/label_check.h"

#include <algorithm>
#include <map>

#include "base/hash.h"
#include "base/text.h"
#include "model/columns.h"
#include "model/feature_roles.h"
#include "model/value_json.h"

namespace robospool {
namespace {

/// With fewer episodes, labels agree by chance.
constexpr int64_t kEpisodesToJudgeLabels = 8;

}  // namespace

LabelCheck::LabelCheck(const DatasetInfo& info, Findings& findings) : schema_(info.schema), findings_(findings) {
  for (size_t i = 0; i < schema_.features.size(); ++i) {
    const Feature& feature = schema_.features[i];
    const bool is_field = feature.scope == Scope::Episode && feature.is_dense_numbers();
    if ((is_field || feature.is_scalar_text()) && feature.added_for.empty()) labels_.push_back({i});
  }
}

void LabelCheck::check_texts(int64_t number, const Feature& feature, const ArrayPtr& column) const {
  const std::vector<std::string_view> texts = texts_of(column);
  Place place{.episode = number, .feature = feature.name};
  for (int64_t row = 0; row < std::ssize(texts); ++row) {
    if (row > 0 && texts[row] == texts[row - 1]) continue;
    // Other text in RLDS may be bytes by design.
    if (feature.name != schema_.task || escape_text(texts[row]) == texts[row]) continue;
    if (feature.scope == Scope::Step) place.step = row;
    return findings_.warn("text-unusable", place, "it is not UTF-8");
  }
  if (feature.scope != Scope::Step || feature.is_optional || !has_nulls(column)) return;
  for (place.step = 0; !has_nulls(slice_rows(column, *place.step, 1));) ++*place.step;
  findings_.warn("text-unusable", place, "a value is null");
}

void LabelCheck::add(int64_t number, const Episode& episode) {
  for (Label& label : labels_) {
    const Feature& feature = schema_.features[label.position];
    const ArrayPtr& column = episode.columns[label.position].values;
    if (!column || episode.length == 0) continue;
    Hasher hasher;
    bool is_blank = true;
    if (feature.is_scalar_text()) {
      check_texts(number, feature, column);
      std::vector<std::string_view> texts = texts_of(column);
      texts.erase(std::ranges::unique(texts).begin(), texts.end());
      for (const std::string_view text : texts) hasher.add(text);
      is_blank = std::ranges::all_of(texts, [](std::string_view text) { return trimmed(text).empty(); });
    } else {
      hasher.add(view_of(numbers_as_bytes(column))).add(has_nulls(column) ? 1 : 0);
      is_blank = std::ranges::none_of(numbers_as_doubles(column), [](double value) { return value < 0 || value > 0; });
    }
    const uint64_t digest = hasher.digest().low;
    const uint64_t fingerprint = hasher.add(number).digest().low;
    const std::lock_guard lock(mutex_);
    ++label.episodes;
    label.is_blank &= is_blank;
    label.fingerprint += fingerprint;
    if (label.digests.size() < 2) label.digests.insert(digest);
  }
}

/// A label with one value, such as the robot's name, is ordinary unless that value is none, or should tell episodes
/// apart. The task has a finding of its own, and is often kept under a second name.
void LabelCheck::conclude() const {
  std::map<uint64_t, std::string> originals;
  for (const Label& label : labels_) {
    const Feature& feature = schema_.features[label.position];
    if (label.episodes < kEpisodesToJudgeLabels || feature.name == schema_.task) continue;
    const Place place{.feature = feature.name};
    if (label.is_blank) {
      findings_.warn("feature-redundant", place, "it is {} in every episode",
                     feature.is_scalar_text()       ? "empty"
                     : feature.dtype == DType::Bool ? "false or missing"
                                                    : "0 or missing");
    } else if (label.digests.size() == 1) {
      if (!has_role(feature, Role::EpisodeName)) continue;
      findings_.warn("feature-redundant", place, "it should tell episodes apart, but is the same in every one");
    } else if (const auto [original, is_new] = originals.emplace(label.fingerprint, feature.name); !is_new) {
      findings_.warn("feature-redundant", place, "it is a copy of '{}'", original->second);
    }
  }
}

}  // namespace robospool
