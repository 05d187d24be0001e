#include "loader/start_notation.h"

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/options.h"
#include "base/progress.h"
#include "base/text.h"
#include "model/columns.h"
#include "model/sweep.h"
#include "views/step_numbers.h"

namespace robospool {
namespace {

constexpr std::array<std::string_view, 2> kEpisodeKeyFields = {kRecordingFolderField, "file_path"};

/// "<recording_folderpath>--<file_path>" for each episode.
std::vector<std::string> episode_keys(const Dataset& dataset, int threads) {
  const std::vector<Feature>& features = dataset.schema().features;
  std::vector<size_t> fields;
  for (const std::string_view field : kEpisodeKeyFields) {
    const auto found = std::ranges::find_if(features, [&](const Feature& one) {
      return one.scope == Scope::Episode && (one.dtype == DType::String || one.dtype == DType::Binary) &&
             one.shape.empty() && split(one.name, '.').back() == field;
    });
    if (found == features.end()) {
      throw Error(ErrorKind::Usage, "it names episodes by {} and {}, and the dataset has no {}", kEpisodeKeyFields[0],
                  kEpisodeKeyFields[1], field)
          .advise(fmt::format("If --keep leaves them out, add '*{}' and '*{}' to it.", kEpisodeKeyFields[0],
                              kEpisodeKeyFields[1]));
    }
    if (found->declarations.contains(kStepsRenumbered)) {
      throw Error(ErrorKind::Usage, "it counts the steps as they were recorded, and a cut or a new rate has moved them")
          .advise(
              "Use it without --trim, --trim-idle, --resample and --edits, on data that never had them. Or list "
              "the ranges by episode, as starts={0: [[2, 30]]}.");
    }
    fields.push_back(found - features.begin());
  }
  const ReadRequest request = request_for(dataset.schema(), fields, Access::Sparse);
  std::vector<std::string> keys(dataset.size());
  Progress progress("Listing episodes", dataset.size());
  sweep(dataset, dataset.size(), threads, [&](int64_t number) {
    const Place place{.file = dataset.info().root.str(), .episode = number};
    const Episode episode = within(place, [&] { return dataset.read(number, request); });
    const auto text = [&](size_t field) { return texts_of(episode.columns[field].values).at(0); };
    keys[number] = fmt::format("{}--{}", text(fields[0]), text(fields[1]));
    progress.advance();
  });
  return keys;
}

std::vector<std::vector<StepRange>> ranges_by_episode(const Json& listed, int64_t episodes) {
  if (!listed.is_array()) throw wrong_value("starts", listed);
  std::vector<std::vector<StepRange>> ranges(episodes);
  for (const Json& range : listed) {
    if (!range.is_array() || range.size() != 3 || !std::ranges::all_of(range, &Json::is_number_integer)) {
      throw wrong_value("a range of starts", range);
    }
    const int64_t episode = range[0];
    const int64_t first = range[1];
    const int64_t end = range[2];
    if (episode < 0 || episode >= episodes) {
      throw Error(ErrorKind::Usage, "starts names episode {}, and the dataset has {}, counted from 0", episode,
                  format_count(episodes));
    }
    if (first < 0 || first > end) {
      throw Error(ErrorKind::Usage, "the starts of episode {} must be like [[2, 30], [50, 90]], not [{}, {}]", episode,
                  first, end);
    }
    ranges[episode].push_back({first, end - first});
  }
  return ranges;
}

}  // namespace

StartRules parse_starts(const Dataset& dataset, const Json& rules, int threads) {
  StartRules parsed;
  const auto add_ranges = [&](const Json& listed) {
    parsed.ranges.push_back(ranges_by_episode(listed, dataset.size()));
  };
  for (const Json& rule : rules) {
    if (const Json& file = member(rule, "file"); file.is_string()) {
      add_ranges(ranges_in_file(dataset, file, threads));
    } else if (rule.contains("ranges")) {
      add_ranges(rule["ranges"]);
    } else if (!rule.is_string()) {
      throw wrong_value("starts", rule).advise("Give a boolean feature, a .json file, moving or whole_windows.");
    } else if (const std::string word = rule; word.ends_with(".json")) {
      add_ranges(ranges_in_file(dataset, word, threads));
    } else if (word != "moving" && word != "whole_windows") {
      parsed.flags.push_back(word);
    } else if (dataset.schema().find(word)) {
      throw Error(ErrorKind::Usage, "starts='{}' could also mean the feature: open the dataset with rename=", word);
    } else {
      (word == "moving" ? parsed.needs_motion : parsed.needs_whole_windows) = true;
    }
  }
  return parsed;
}

Json ranges_in_file(const Dataset& dataset, const std::string& path, int threads) {
  return within({.file = path}, [&] {
    const Path file = Path::parse(path);
    if (!file.is_file()) throw Error(ErrorKind::Missing, "there is no such file of ranges");
    // DROID's has a hundred thousand keys, too many for the linear look-up of Json.
    const auto table = nlohmann::json::parse(read_text(file), nullptr, /*allow_exceptions=*/false);
    if (table.is_discarded()) throw Error(ErrorKind::Usage, "it is not JSON");
    if (!table.is_object())
      throw Error(ErrorKind::Usage, "it must be an object with a list of ranges for each episode");
    const auto is_pair = [](const nlohmann::json& pair) {
      return pair.is_array() && pair.size() == 2 && pair[0].is_number_unsigned() && pair[1].is_number_unsigned() &&
             pair[0].get<uint64_t>() <= pair[1].get<uint64_t>();
    };
    const std::vector<std::string> keys = episode_keys(dataset, threads);
    Json ranges = Json::array();
    for (size_t episode = 0; episode < keys.size(); ++episode) {
      const auto pairs = table.find(keys[episode]);
      if (pairs == table.end()) continue;
      if (!pairs->is_array() || !std::all_of(pairs->begin(), pairs->end(), is_pair)) {
        throw Error(ErrorKind::Usage, "the starts of '{}' must be like [[2, 30], [50, 90]]", keys[episode]);
      }
      for (const auto& pair : *pairs) ranges.push_back({episode, pair[0].get<int64_t>(), pair[1].get<int64_t>()});
    }
    return ranges;
  });
}

}  // namespace robospool
