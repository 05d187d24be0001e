#include "viewer/marks.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"
#include "table/csv_text.h"
#include "views/edit_list.h"
#include "views/episode_digest.h"
#include "views/recipe/built_in.h"
#include "views/recipe/variants.h"

namespace robospool::viewer {
namespace {

namespace fs = std::filesystem;

/// Makes the viewers that share a file take turns, without a lock file. Where the file system cannot lock a folder,
/// only two marks made in the same instant can clash.
class FolderLock {
 public:
  explicit FolderLock(const LocalPath& folder) : descriptor_(open(folder.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ >= 0) flock(descriptor_, LOCK_EX);
  }
  FolderLock(const FolderLock&) = delete;
  ~FolderLock() {
    if (descriptor_ >= 0) close(descriptor_);
  }

 private:
  const int descriptor_;
};

recipe::Recipe recipe_in(const ViewOptions& options, const DatasetInfo& info) {
  if (options.recipe.empty() || options.recipe == "none") return {};
  const recipe::Recipe named = recipe::load(options.recipe);
  if (std::optional<recipe::Recipe> own = recipe::matching_variant(named, info)) return *own;
  // The view may no longer have what its variant was matched by, so any of them may be the one.
  recipe::Recipe any = named;
  for (const recipe::Recipe& variant : named.variants) any.trim += variant.trim;
  return any;
}

/// One for each way to number and lay out the dataset's episodes. Filters share it.
LocalPath default_marks_file(const Source& source, const DatasetView& view) {
  const auto folder_from = [](const char* variable) {
    const char* value = std::getenv(variable);
    return LocalPath(value != nullptr && value[0] == '/' ? value : "");
  };
  LocalPath folder = folder_from("XDG_DATA_HOME");
  if (folder.empty()) folder = folder_from("HOME") / ".local/share";

  const DatasetInfo& info = view.dataset->info();
  Hasher hasher;
  hasher.add(info.root.is_local() ? fs::weakly_canonical(info.root.str()).string() : info.root.str());
  hasher.add(view.numbered_split).add(dump_json(source.reading.format.to_json()));
  if (info.target.empty()) {
    // Raw recordings have no steps of their own.
    const std::optional<Path> layout = recipe::file_of(source.view.recipe);
    hasher.add(dump_json(or_null(source.view.fps))).add(layout ? layout->str() : "");
  }
  std::string name = info.root.name().substr(0, 40);
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
  return folder / "robospool/marks" / fmt::format("{}-{}.csv", name, hasher.digest().hex().substr(0, 8));
}

/// `name`, unless a feature that cannot take the label has it.
std::string label_column(std::string name, DType dtype, const Schema& stored, const Schema& shown) {
  const auto is_in_the_way = [&](const Feature& feature) {
    if (lower_case(feature.name) != name && lower_case(feature.stored_name) != name) return false;
    const bool fits =
        dtype == DType::Bool ? is_number(feature.dtype) || feature.dtype == dtype : feature.dtype == dtype;
    return feature.scope == Scope::Step || !feature.shape.empty() || !fits;
  };
  while (std::ranges::any_of(stored.features, is_in_the_way) || std::ranges::any_of(shown.features, is_in_the_way)) {
    name.insert(0, "episode_");
  }
  return name;
}

/// A whole number or a boolean as one, so that it is written without the mark of a text.
Json typed_cell(const Json& text) {
  if (text == "true" || text == "false") return text == "true";
  const std::optional<int64_t> number = text.is_string() ? parse_integer(text.get<std::string>()) : std::nullopt;
  return number && text == std::to_string(*number) ? Json(*number) : text;
}

bool names_episode(std::string_view column) {
  return column == "episode" || column == "split" || column == kDigestColumn;
}

template <typename Row>
std::vector<Row> as_the_page_sees(std::vector<Row> rows) {
  for (Row& row : rows) std::erase_if(row, [](const auto& cell) { return names_episode(cell.first); });
  return rows;
}

}  // namespace

std::string option_that_moves_steps(const ViewOptions& options, const DatasetInfo& info) {
  if (!options.edits.empty()) return "--edits";
  if (!options.trim.empty()) return "--trim";
  if (options.trim_idle) return "--trim-idle";
  if (options.resample) return "--resample";
  return recipe_in(options, info).trim.empty() ? "" : "--recipe";
}

Marks::Marks(Source source, DatasetView view, const std::string& file)
    : source_(std::move(source)),
      view_(std::move(view)),
      stored_(stored_episodes(source_.path, source_.view, view_, source_.reading)),
      numbers_(stored_.dataset->size()),
      file_(normal_path(file.empty() ? default_marks_file(source_, view_) : fs::weakly_canonical(file))),
      success_column_(label_column("success", DType::Bool, stored_.dataset->schema(), view_.dataset->schema())),
      note_column_(label_column("note", DType::String, stored_.dataset->schema(), view_.dataset->schema())) {
  std::iota(numbers_.begin(), numbers_.end(), 0);
  find_refusals();
  if (file.empty()) {
    if (!refusals_.contains("all")) set_aside_other_episodes();
    return;
  }
  if (refusals_.contains("all")) throw Error(ErrorKind::Usage, "{}", refusals_["all"].get<std::string>());
  if (file.find("://") != std::string::npos || lower_case(file_.extension().string()) != ".csv") {
    throw Error(ErrorKind::Usage, "--marks takes a local file whose name ends in .csv, not {}", file);
  }
  if (read().empty()) return;
  const Sheet list = read_edit_list(file_.string());
  require_same_episodes(list, {stored_}, numbers_, source_.reading.resources);
  require_applicable(list);
}

void Marks::find_refusals() {
  const ViewOptions& options = source_.view;
  const DatasetInfo& info = view_.dataset->info();
  const auto holds_file = [&](const Path& folder) {
    return folder.is_local() && is_within(fs::weakly_canonical(file_), fs::weakly_canonical(folder.str()));
  };
  if (holds_file(info.root) || holds_file(source_.path)) {
    refusals_["all"] = "Marks would go inside the dataset, which is never changed. Give --marks a file outside it.";
  } else if (!options.edits.empty()) {
    refusals_["all"] = "Marks cannot go on top of --edits. To add to that list, give it as --marks instead.";
  }
  if (const std::string option = option_that_moves_steps(options, info); !option.empty()) {
    refusals_["cut"] =
        fmt::format("Cuts count the stored steps. View without {0} to cut, then give {0} to convert.", option);
  }
  if (!options.task.empty() || !options.task_for.empty()) {
    refusals_["task"] = "--task and --task-for would overrule a marked task. View without them to mark tasks.";
  }
  const std::vector<std::string> kept = recipe_in(options, info).keep;
  for (const auto& [kind, column] : {std::pair{"success", success_column_}, std::pair{"note", note_column_}}) {
    const auto matches = [&column](const std::string& glob) { return matches_glob(glob, column); };
    const bool is_dropped = std::ranges::any_of(options.drop, matches);
    if (!is_dropped && (kept.empty() || std::ranges::any_of(kept, matches))) continue;
    refusals_[kind] = fmt::format("{} would leave out the field '{}'. View without it to mark that.",
                                  is_dropped ? "--drop" : "--recipe", column);
  }
}

void Marks::set_aside_other_episodes() {
  const FolderLock lock(file_.parent_path());
  RowsByEpisode rows = read();
  if (rows.empty()) return;
  const Sheet list = read_edit_list(file_.string());
  const size_t before = rows.size();
  for (const Sheet::Row* row : rows_for_other_episodes(list, {stored_}, numbers_, source_.reading.resources)) {
    rows.erase(as_integer(row->cells[list.find("episode").value()], "episode"));
  }
  if (rows.size() == before) return;
  const std::string content = sheet_content(file_.string());
  const LocalPath old = LocalPath(file_).replace_extension(digest_of(content).hex().substr(0, 8) + ".old.csv");
  replace_file(old, content);
  write(rows);
  notice_ = fmt::format("The dataset has changed, so the marks of {} no longer apply. The old list is {}",
                        counted(static_cast<int64_t>(before - rows.size()), "episode"), old.string());
}

void Marks::require_applicable(const Sheet& list) const {
  apply_edit_list(list, {stored_.dataset}, numbers_, view_.numbered_split, source_.reading.resources);
}

std::string Marks::greeting() const {
  if (refusals_.contains("all")) return refusals_["all"].get<std::string>();
  return fmt::format("{}{}Marks are saved in {}", notice_, notice_.empty() ? "" : "\n", file_.string());
}

Marks::RowsByEpisode Marks::read() const {
  std::error_code failure;
  if (fs::file_size(file_, failure) == 0 || failure == std::errc::no_such_file_or_directory) return {};
  const Sheet list = read_edit_list(file_.string());
  RowsByEpisode rows;
  for (const Sheet::Row& line : list.rows) {
    Row row;
    for (size_t i = 0; i < list.columns.size(); ++i) {
      const std::string& column = list.columns[i];
      const Json& cell = line.cells[i];
      const bool is_flag = column == "drop" || column == success_column_;
      if (cell.is_null() || ((is_flag || column == "start" || column == "end") && is_missing(cell))) continue;
      const std::optional<bool> flag = is_flag ? boolean_in(cell) : std::nullopt;
      row[column] = flag ? fmt::to_string(*flag) : as_text(cell, column);
    }
    within({.file = list.file}, [&] { rows[as_integer(row["episode"], "episode")].push_back(row); });
  }
  return rows;
}

void Marks::write(const RowsByEpisode& rows) const {
  std::vector<std::string> columns = {"episode", "start", "end", "task", "drop", success_column_, note_column_};
  for (const auto& [number, own] : rows) {
    for (const Row& row : own) {
      for (const auto& [column, text] : row) {
        if (std::ranges::count(columns, column) == 0) columns.push_back(column);
      }
    }
  }
  // Without a byte-order mark, Excel takes the text for the system's code page.
  std::string content = "\xEF\xBB\xBF" + csv_record(std::vector<Json>(columns.begin(), columns.end()));
  for (const auto& [number, own] : rows) {
    for (const Row& row : own) {
      std::vector<Json> cells;
      cells.reserve(columns.size());
      for (const std::string& column : columns) {
        const Json text = row.contains(column) ? Json(row.at(column)) : Json();
        cells.push_back(column == "task" || column == note_column_ ? text : typed_cell(text));
      }
      content += csv_record(cells);
    }
  }
  replace_file(file_, content);
}

Json Marks::report() const {
  Json episodes = Json::array();
  std::set<std::string> columns;
  for (const auto& [number, own] : refusals_.contains("all") ? RowsByEpisode() : read()) {
    const std::vector<Row> rows = as_the_page_sees(own);
    for (const Row& row : rows) {
      for (const auto& [column, text] : row) columns.insert(column);
    }
    episodes.push_back({number, rows});
  }
  return {{"file", file_.string()},
          {"command", apply_command(source_, view_, stored_.dataset->size(), file_.string(), columns)},
          {"columns", {{"success", success_column_}, {"note", note_column_}}},
          {"refusals", refusals_},
          {"notice", notice_},
          {"episodes", std::move(episodes)}};
}

Json Marks::change(const Json& changes) {
  if (refusals_.contains("all")) throw Error(ErrorKind::Usage, "{}", refusals_["all"].get<std::string>());
  const auto rows_in = [](const Json& change, std::string_view key) {
    std::vector<Row> rows;
    for (const Json& cells : as_array(member(change, key), key)) {
      Row& row = rows.emplace_back();
      for (const auto& [column, text] : as_object(cells, "a row").items()) row[column] = as_text(text, column);
    }
    return rows;
  };
  const std::lock_guard guard(mutex_);
  on_disk([&] { fs::create_directories(file_.parent_path()); });
  const FolderLock lock(file_.parent_path());
  RowsByEpisode rows = read();
  Json changed = Json::array();
  bool is_current = true;
  for (const Json& change : as_array(changes, "the changes")) {
    const int64_t number = as_integer(member(change, "episode"), "episode");
    if (number < 0 || number >= stored_.dataset->size())
      throw Error(ErrorKind::Usage, "there is no episode {}", number);
    std::vector<Row>& own = rows[number];
    is_current &= as_the_page_sees(own) == rows_in(change, "before");
    own = as_the_page_sees(rows_in(change, "after"));
    const std::string digest = own.empty() ? "" : digest_of_episode(*stored_.dataset, number);
    for (Row& row : own) {
      row["episode"] = std::to_string(number);
      changed.push_back(row);
      row[std::string(kDigestColumn)] = digest;
      if (!view_.numbered_split.empty()) row["split"] = view_.numbered_split;
    }
  }
  if (is_current) {
    Sheet list = read_edit_list(dump_json(changed));
    list.delimiter = ',';  // Its cells are all text, as in the file.
    require_applicable(list);
    write(rows);
  }
  Json result = report();
  result["is_saved"] = is_current;
  return result;
}

}  // namespace robospool::viewer
