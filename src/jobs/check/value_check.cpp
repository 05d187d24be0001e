#include "jobs/check/value_check.h"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "base/hash.h"
#include "base/text.h"
#include "jobs/check/picture_check.h"
#include "model/columns.h"
#include "model/customary_names.h"
#include "model/feature_roles.h"

namespace robospool {
namespace {

/// With fewer steps, values agree by chance.
constexpr int64_t kStepsToJudge = 20;

bool is_placeholder(std::string_view text) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"", "na", "nan", "none", "null", "todo", "tbd", "task", "dummy", "dummytask", "placeholder", "unknown"});
  std::string letters;
  for (const unsigned char byte : text) {
    if (byte >= 0x80 || std::isalnum(byte) != 0) letters += static_cast<char>(std::tolower(byte));
  }
  return std::ranges::count(kWords, letters) > 0;
}

bool is_policy_feature(const Feature& feature) { return feature.name == kMainAction || feature.name == kMainState; }

bool may_hold_instruction(const Feature& feature, const Schema& schema) {
  const auto is_named = [&](const char* word) { return feature.name.find(word) != std::string::npos; };
  return feature.is_scalar_text() && (feature.name == schema.task || is_named("instruction") || is_named("language"));
}

}  // namespace

void ValueCheck::Spread::merge(const Spread& other) {
  if (other.min <= min) at_min = other.at_min + (other.min == min ? at_min : 0);
  if (other.max >= max) at_max = other.at_max + (other.max == max ? at_max : 0);
  min = std::min(min, other.min);
  max = std::max(max, other.max);
  at_zero += other.at_zero;
}

ValueCheck::ValueCheck(const DatasetInfo& info, Findings& findings)
    : info_(info), findings_(findings), tallies_(info.schema.features.size()) {}

ValueCheck::Tally ValueCheck::tally_numbers(size_t position, int64_t number, const ArrayPtr& column) const {
  const Feature& feature = info_.schema.features[position];
  const std::vector<double> values = numbers_as_doubles(column);
  const auto odd = std::ranges::find_if_not(values, [](double value) { return std::isfinite(value); });
  if (odd != values.end() && is_float(feature.dtype) && !feature.is_optional) {
    Place place{.episode = number, .feature = feature.name};
    const bool has_steps = feature.scope == Scope::Step && is_fixed(feature.shape);
    if (has_steps) place.step = (odd - values.begin()) / value_count(feature.shape);
    const std::vector<std::string> names = element_names_of(feature);
    // Elsewhere, as in a depth map, it may only mean "no reading".
    const bool is_trained_on = is_policy_feature(feature);
    findings_.add(
        {.code = "value-not-finite",
         .severity = is_trained_on ? Severity::Error : Severity::Warning,
         .message = fmt::format(
             "{} is {}",
             names.empty() ? "a value" : fmt::format("'{}'", names[(odd - values.begin()) % std::ssize(names)]),
             std::isnan(*odd) ? "NaN or null" : "infinite"),
         .place = place,
         .choices = {"--not-finite interpolate", "--not-finite drop"}});
  }
  if (!signals_[position].is_signal) return {};

  Tally tally{length_of(column), Hasher().add(number).add(view_of(numbers_as_bytes(column))).digest().low};
  if (signals_[position].is_small) tally.dimensions.resize(value_count(feature.shape));
  for (size_t dimension = 0; dimension < tally.dimensions.size(); ++dimension) {
    for (size_t i = dimension; i < values.size(); i += tally.dimensions.size()) {
      if (std::isfinite(values[i])) tally.dimensions[dimension].merge({values[i], values[i], 1, 1, values[i] == 0});
    }
  }
  return tally;
}

void ValueCheck::check_instruction(int64_t number, const Episode& episode) const {
  const Schema& schema = info_.schema;
  const auto task = schema.task_position();
  if (!task || !episode.columns[*task].values || episode.length == 0) return;
  for (size_t i = 0; i < schema.features.size(); ++i) {
    const ArrayPtr& column = episode.columns[i].values;
    if (column && may_hold_instruction(schema.features[i], schema) &&
        !std::ranges::all_of(texts_of(column), is_placeholder)) {
      return;
    }
  }
  const std::string_view text = texts_of(episode.columns[*task].values).front();
  findings_.warn("task-text-empty", {.episode = number}, "the instruction is {}",
                 text.empty() ? "empty" : fmt::format("only '{}'", shortened(text, 60)));
}

void ValueCheck::add(int64_t number, const Episode& episode) {
  check_instruction(number, episode);
  for (size_t i = 0; i < tallies_.size(); ++i) {
    const Feature& feature = info_.schema.features[i];
    const Column& column = episode.columns[i];
    Tally fresh;
    if (column.clip.video())
      fresh = {episode.length, Hasher().add(number).add(packet_sizes_of(column.clip)).digest().low};
    if (column.values && (is_float(feature.dtype) || signals_[i].is_signal)) {
      fresh = tally_numbers(i, number, column.values);
    }
    const std::lock_guard lock(mutex_);
    Tally& total = tallies_[i];
    total.steps += fresh.steps;
    total.fingerprint += fresh.fingerprint;
    total.dimensions.resize(std::max(total.dimensions.size(), fresh.dimensions.size()));
    for (size_t j = 0; j < fresh.dimensions.size(); ++j) total.dimensions[j].merge(fresh.dimensions[j]);
  }
}

void ValueCheck::report_still_dimensions(const Feature& feature, const Tally& tally) const {
  std::vector<size_t> never;
  std::vector<size_t> seldom;
  for (size_t i = 0; i < tally.dimensions.size(); ++i) {
    const Spread& spread = tally.dimensions[i];
    if (spread.min == spread.max) {
      never.push_back(i);
    } else if (std::max({spread.at_min, spread.at_max, spread.at_zero}) > 0.99 * static_cast<double>(tally.steps)) {
      seldom.push_back(i);
    }
  }
  const Place place{.feature = feature.name};
  if (!never.empty() && never.size() == tally.dimensions.size()) {
    return findings_.warn("feature-redundant", place, "it has the same value at every step");
  }
  if (!is_float(feature.dtype)) return;
  const std::vector<std::string> names = element_names_of(feature);
  std::vector<std::string> clauses;
  const auto describe = [&](const std::vector<size_t>& dimensions, std::string_view how) {
    if (dimensions.empty()) return;
    const bool is_one = dimensions.size() == 1;
    std::vector<std::string> words;
    words.reserve(dimensions.size());
    for (const size_t i : dimensions)
      words.push_back(names.empty() ? std::to_string(i) : fmt::format("'{}'", names[i]));
    clauses.push_back(fmt::format("{}{} {} one value {}",
                                  !names.empty() ? ""
                                  : is_one       ? "dimension "
                                                 : "dimensions ",
                                  fmt::join(words, ", "), is_one ? "has" : "have", how));
  };
  describe(never, "throughout");
  describe(seldom, "at over 99% of the steps");
  if (!clauses.empty()) findings_.warn("stats-zero-range", place, "{}", fmt::join(clauses, "; "));
}

void ValueCheck::conclude() {
  const std::vector<Feature>& features = info_.schema.features;
  // Policies need these two names, so the copy is the other one.
  const auto is_needed = [&](size_t i) { return is_policy_feature(features[i]); };
  std::map<uint64_t, size_t> originals;
  for (size_t i = 0; i < features.size(); ++i) {
    if (tallies_[i].steps < kStepsToJudge || !features[i].added_for.empty()) continue;
    report_still_dimensions(features[i], tallies_[i]);
    const auto [original, is_new] = originals.emplace(tallies_[i].fingerprint, i);
    if (is_new) continue;
    const size_t copy = is_needed(i) && !is_needed(original->second) ? std::exchange(original->second, i) : i;
    findings_.warn("feature-redundant", {.feature = features[copy].name}, "it is a copy of '{}'",
                   features[original->second].name);
  }
}

}  // namespace robospool
