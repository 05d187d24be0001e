#include "formats/lerobot/episode_records.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/type.h>

#include "base/arrow_status.h"
#include "base/error.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/limits.h"
#include "base/lru_cache.h"
#include "base/resources.h"
#include "base/text.h"
#include "formats/lerobot/file_set.h"
#include "model/columns.h"
#include "model/conform.h"
#include "model/list_level.h"
#include "model/schema.h"
#include "table/parquet_file.h"

namespace robospool::lerobot {
namespace {

constexpr const char* kRebuildAdvice = "'robospool repair' rebuilds the episode table from the data.";
constexpr auto kStatistics =
    std::to_array<std::string_view>({"min", "max", "mean", "std", "count", "q01", "q10", "q50", "q90", "q99"});
constexpr size_t kMoments = 4;

/// The type that holds both, where files disagree.
TypePtr wider(const TypePtr& left, const TypePtr& right) {
  if (left->id() == arrow::Type::NA) return right;
  const TypeDescription one = describe_type(left);
  const TypeDescription other = describe_type(right);
  const bool are_numbers = is_number(one.dtype) && is_number(other.dtype);
  if (!are_numbers || one.dtype == other.dtype) return left;
  return column_type(is_float(one.dtype) || is_float(other.dtype) ? DType::Float64 : DType::Int64, one.shape);
}

class ParquetRecords final : public EpisodeRecords {
 public:
  ParquetRecords(const Path& folder, bool skips_damage, Findings& findings) {
    path_ = folder;
    for (const Path& file : list_files(folder, ".parquet")) {
      check_interrupt();
      try {
        append(*table_of(file));
      } catch (Error& error) {
        if (is_outage(error)) throw;
        if (!skips_damage) throw error.advise(kRebuildAdvice);
        findings.add(error);
      }
    }
    for (size_t column = 0; column < columns_.size(); ++column) {
      within({.file = folder.str(), .feature = columns_[column].name}, [&] { join(column, findings); });
    }
    pieces_.clear();
  }

  Path file_of(int64_t record) const override { return files_[file_number(record)]; }

  std::vector<std::string> tasks(int64_t record) const override {
    const ArrayPtr listed = cell(record, "tasks");
    if (!listed) return {};
    const TypeDescription type = describe_type(listed->type());
    if (type.dtype != DType::String) return {};
    const ArrayPtr plain = conform(listed, column_type(type.dtype, type.shape));
    const auto texts = texts_of(plain);
    return {texts.begin(), texts.end()};
  }

  std::vector<bool> lists_several_tasks() const override {
    std::vector<bool> several(size_);
    for (size_t file = 0; file < files_.size(); ++file) {
      const auto table = table_of(files_[file]);
      const int column = table->find_column("tasks");
      if (column < 0 || !is_list_type(*table->schema()->field(column)->type())) continue;
      int64_t record = starts_[file];
      for (const int64_t count : list_lengths(table->read(column))) several[record++] = count > 1;
    }
    return several;
  }

  Json statistics(int64_t record, const std::string& key, bool complete) const override {
    Json found = Json::object();
    for (const std::string_view name : std::span(kStatistics).first(complete ? kStatistics.size() : kMoments)) {
      const ArrayPtr values = cell(record, fmt::format("stats/{}/{}", key, name));
      if (values && is_number(describe_type(values->type()).dtype)) found[name] = numbers_as_doubles(values);
    }
    return found;
  }

 private:
  std::shared_ptr<const ParquetFile> table_of(const Path& file) const {
    return tables_.get(file.key(), [&] { return std::make_shared<const ParquetFile>(file); });
  }

  size_t file_number(int64_t record) const { return std::ranges::upper_bound(starts_, record) - starts_.begin() - 1; }

  ArrayPtr cell(int64_t record, const std::string& name) const {
    const size_t number = file_number(record);
    const auto table = table_of(files_[number]);
    const int column = table->find_column(name);
    return column < 0 ? nullptr : table->read(column, record - starts_[number], 1);
  }

  void append(const ParquetFile& table) {
    limits::check(size_ + table.row_count(), limits::kEpisodes, "the number of episodes");
    std::vector<StoredColumn> read;
    for (int column = 0; column < table.schema()->num_fields(); ++column) {
      const std::string& name = table.schema()->field(column)->name();
      if (name != "tasks" && !name.starts_with("stats/")) read.push_back({name, table.read(column)});
    }
    for (StoredColumn& piece : read) {
      const size_t column = std::ranges::find(columns_, piece.name, &StoredColumn::name) - columns_.begin();
      if (column == columns_.size()) columns_.push_back({piece.name});
      pieces_[{column, files_.size()}] = std::move(piece.values);
    }
    files_.push_back(table.path());
    starts_.push_back(size_);
    size_ += table.row_count();
  }

  void join(size_t column, Findings& findings) {
    TypePtr type = arrow::null();
    for (size_t file = 0; file < files_.size(); ++file) {
      const ArrayPtr& piece = pieces_[{column, file}];
      if (!piece) continue;
      const TypePtr stored = feature_of_type({}, piece->type()).type();
      if (type->id() != arrow::Type::NA && !type->Equals(stored)) {
        findings.error("column-type-drift", {.file = files_[file].str(), .feature = columns_[column].name},
                       "it is {} here and {} in the files before", stored->ToString(), type->ToString());
      }
      type = wider(type, stored);
    }
    std::vector<ArrayPtr> joined;
    for (size_t file = 0; file < files_.size(); ++file) {
      const ArrayPtr& piece = pieces_[{column, file}];
      const int64_t rows = (file + 1 < files_.size() ? starts_[file + 1] : size_) - starts_[file];
      const bool is_absent = !piece || piece->type_id() == arrow::Type::NA;
      joined.push_back(is_absent ? ok(arrow::MakeArrayOfNull(type, rows)) : conform(piece, type));
    }
    columns_[column].values = concatenate(joined, type);
  }

  std::vector<Path> files_;
  std::vector<int64_t> starts_;
  std::map<std::pair<size_t, size_t>, ArrayPtr> pieces_;  // By column and file, until they are joined.
  mutable LruCache<std::string, ParquetFile> tables_{1 + Resources::available_threads()};
};

/// A file of JSON Lines that is parsed a line at a time, by the line's episode_index.
class StatisticsLines {
 public:
  explicit StatisticsLines(const Path& path) {
    if (!path.is_file()) return;
    const File file(path, /*may_be_empty=*/true);
    text_ = file.map(0, file.size());
    constexpr std::string_view kKey = "\"episode_index\"";
    for (const std::string_view line : split(view_of(text_), '\n')) {
      // The statistics have a key of the same name, whose value is no number.
      for (size_t at = line.find(kKey); at != std::string_view::npos; at = line.find(kKey, at + 1)) {
        const size_t start = std::min(line.find_first_not_of(": ", at + kKey.size()), line.size());
        const auto number = parse_integer(line.substr(start, line.find_first_of(",.} ", start) - start));
        if (!number) continue;
        lines_[*number] = line.substr(line.find('{') <= at ? line.find('{') : 0);
        break;
      }
    }
  }

  Json of(int64_t episode) const {
    const auto found = lines_.find(episode);
    return found == lines_.end() ? Json() : member(parse_json(found->second), "stats");
  }

 private:
  Bytes text_;
  std::map<int64_t, std::string_view> lines_;
};

class JsonRecords final : public EpisodeRecords {
 public:
  JsonRecords(const Path& file, bool skips_damage, Findings& findings) {
    path_ = file;
    const std::string text = file.is_file() ? read_text(file) : "";
    Json values = Json::object();
    for (const std::string_view line : split(text, '\n')) {
      if (trimmed(line).empty()) continue;
      try {
        append(as_object(parse_json(line), "the line"), values);
      } catch (Error& error) {
        error.at({.file = file.str(), .offset = line.data() - text.data()}).classify("episode-metadata-missing");
        if (!skips_damage) throw error.advise(kRebuildAdvice);
        findings.add(error);
      }
    }
    for (const auto& [name, column] : values.items()) {
      column.get_ref<Json::array_t&>().resize(size_);
      columns_.push_back(episode_column_of(name, std::move(column)));
    }
  }

  Path file_of(int64_t /*record*/) const override { return path_; }
  std::vector<std::string> tasks(int64_t record) const override { return tasks_[record]; }

  std::vector<bool> lists_several_tasks() const override {
    std::vector<bool> several(size_);
    for (int64_t record = 0; record < size_; ++record) several[record] = tasks_[record].size() > 1;
    return several;
  }

  Json statistics(int64_t record, const std::string& key, bool /*complete*/) const override {
    const Path file = path_.parent() / "episodes_stats.jsonl";
    const auto lines = lines_.get(0, [&] { return std::make_shared<const StatisticsLines>(file); });
    const auto parsed = parsed_.get(record, [&] {
      return within({.file = file.str()}, [&] { return std::make_shared<const Json>(lines->of(numbers_[record])); });
    });
    return member(*parsed, key);
  }

 private:
  void append(Json line, Json& values) {
    lift_labels(line);
    const int64_t number = integer_member(line, "episode_index").value_or(size_);
    std::vector<std::string> tasks;
    const Json& listed = member(line, "tasks");
    for (const Json& task : listed.is_array() ? listed : Json::array({listed})) {
      if (task.is_string()) tasks.push_back(task);
    }
    for (const auto& [name, value] : line.items()) {
      if (name == "tasks") continue;
      if (!values.contains(name)) limits::check(std::ssize(values), limits::kFeatures, "the number of keys");
      const bool is_count = value.is_string() && (name == "episode_index" || name == "length");
      values[name][size_] = is_count ? Json(as_integer(value, name)) : value;
    }
    numbers_.push_back(number);
    tasks_.push_back(std::move(tasks));
    ++size_;
  }

  std::vector<int64_t> numbers_;
  std::vector<std::vector<std::string>> tasks_;
  mutable LruCache<int, StatisticsLines> lines_{1};
  mutable LruCache<int64_t, Json> parsed_{16};
};

}  // namespace

std::shared_ptr<const EpisodeRecords> EpisodeRecords::read(const Path& root, bool is_v3, bool skips_damage,
                                                           Findings& findings) {
  if (is_v3) return std::make_shared<ParquetRecords>(root / "meta/episodes", skips_damage, findings);
  return std::make_shared<JsonRecords>(root / "meta/episodes.jsonl", skips_damage, findings);
}

std::vector<double> EpisodeRecords::numbers(const std::string& name) const {
  const auto found = std::ranges::find(columns_, name, &StoredColumn::name);
  if (found == columns_.end() || !is_number(describe_type(found->values->type()).dtype)) return {};
  std::vector<double> values = numbers_as_doubles(found->values);
  return std::ssize(values) == size_ ? values : std::vector<double>();
}

bool is_own_episode_column(std::string_view column) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"episode_index", "length", "tasks", "dataset_from_index", "dataset_to_index",
                                       "data_chunk_index", "data_file_index", "__index_level_0__"});
  constexpr auto kPrefixes = std::to_array<std::string_view>({"data/", "videos/", "stats/", "meta/"});
  return std::ranges::count(kNames, column) > 0 ||
         std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return column.starts_with(prefix); });
}

}  // namespace robospool::lerobot
