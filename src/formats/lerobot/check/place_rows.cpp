#include <algorithm>
#include <set>

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/ranges.h>

#include "base/hash.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "formats/lerobot/check/stages.h"
#include "formats/lerobot/description.h"
#include "formats/lerobot/row_finder.h"
#include "model/columns.h"
#include "model/conform.h"
#include "table/hf_features.h"
#include "table/parquet_recovery.h"

namespace robospool::lerobot {
namespace {

constexpr int64_t kRowsTried = 1 << 20;
constexpr size_t kRenumberingsShown = 20;

/// What is kept of each data file, since all their footers would not fit in memory.
struct FileNotes {
  std::optional<Error> failure;
  std::vector<Run> runs;
  /// Equal for files with equal columns and annotations.
  Digest kind;
};

FileNotes notes_on(const DataFile& file) {
  const arrow::Schema& schema = *file.table().schema();
  const std::string annotations = schema.metadata() ? schema.metadata()->Get("huggingface").ValueOr("") : "";
  // What follows the features is different in each file.
  const std::string_view features = std::string_view(annotations).substr(0, annotations.rfind("\"fingerprint\""));
  return {std::nullopt, file.runs(), Hasher().add(schema.ToString()).add(features).digest()};
}

/// The schema that lerobot's recorder writes.
std::shared_ptr<arrow::Schema> declared_schema(const Info& info) {
  std::vector<HfColumn> columns;
  for (const Field& field : declared_fields(info)) {
    if (field.storage == Storage::Video || field.feature.dtype == DType::Other) continue;
    const Feature& feature = field.feature;
    columns.push_back(
        {field.key, field.storage == Storage::Pictures ? hf_image_node() : hf_node(feature.dtype, feature.shape)});
  }
  return hf_schema(columns);
}

/// Whether the columns that were taken for the indices count as indices do.
bool counts_as_indices(const DataFile& file) {
  const auto integers = [&](const char* key, const Run& run) {
    const int column = file.table().find_column(key);
    return column < 0 ? std::vector<int64_t>() : numbers_as_integers(file.table().read(column, run.first, run.count));
  };
  const auto rises = [](const std::vector<int64_t>& values) {
    return std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
  };
  return std::ssize(file.runs()) * 2 <= file.table().row_count() + std::ssize(file.table().group_starts()) * 2 &&
         std::ranges::all_of(file.runs(), [&](const Run& run) {
           return rises(integers("frame_index", run)) && rises(integers("index", run));
         });
}

class RowPlacer {
 public:
  explicit RowPlacer(CheckState& state) : state_(state), layout_(state.layout), findings_(state.findings) {}

  void run() {
    open_files();
    for (const FileId id : order_) {
      const std::optional<Error>& failure = notes_[id].failure;
      if (failure && failure->kind() == ErrorKind::Corrupt) recover(id);
    }
    fit_fields();
    index_rows();
    for (EpisodeEntry& entry : layout_.episodes) find_rows(entry);
    adopt_or_leave_unclaimed_rows();
    refuse_bare_metadata(layout_);
    report_lengths();
    report_numbering();
  }

 private:
  Place place_of(FileId id) const { return {.file = layout_.data_files.path(id).str()}; }

  void open_files() {
    order_ = layout_.data_files.add_files_in_folder();
    std::erase_if(order_, [&](FileId id) {
      const bool is_of_v2 = layout_.data_files.path(id).name().starts_with("episode_");
      return state_.has_other_layout && is_of_v2 == layout_.info.is_v3();
    });
    notes_.resize(layout_.data_files.size());
    Progress progress("Opening data files", std::ssize(order_), "file");
    parallel_for(std::ssize(order_), state_.threads(), [&](int64_t i) {
      try {
        notes_[order_[i]] = notes_on(*layout_.open_data(layout_.data_files, order_[i]));
      } catch (const Error& error) {
        if (!is_damage(error)) throw;
        notes_[order_[i]].failure = error;
      }
      progress.advance();
    });
  }

  /// A sound file's schema is surer than the declaration, but either may be the one.
  std::vector<std::shared_ptr<arrow::Schema>> likely_schemas() const {
    std::vector schemas = {declared_schema(layout_.info)};
    const auto sound = std::ranges::find_if(order_, [&](FileId id) { return !notes_[id].failure; });
    if (sound != order_.end())
      schemas.insert(schemas.begin(), layout_.open_data(layout_.data_files, *sound)->table().schema());
    return schemas;
  }

  void recover(FileId id) {
    const Path path = layout_.data_files.path(id);
    if (notes_[id].failure->code() != "parquet-footer-missing" && !notes_[id].failure->place().feature.empty()) return;
    for (const auto& schema : likely_schemas()) {
      try {
        const RebuiltFooter rebuilt = rebuild_footer(path, *schema);
        const DataFile file(path, id, rebuilt.footer);
        if (file.runs().empty() || !counts_as_indices(file)) continue;
        notes_[id] = notes_on(file);
        layout_.rebuilt_footers[path.key()] = rebuilt.footer;
        state_.is_disturbed = true;
        return findings_.error(
            "parquet-footer-missing", place_of(id),
            "it was never closed, or is cut short; its pages still give {} of {}{}",
            counted(file.table().row_count(), "row"), counted(std::ssize(file.runs()), "episode"),
            rebuilt.bytes_left > 0 ? ", and " + format_bytes(rebuilt.bytes_left) + " after them are of no use" : "");
      } catch (const Error& error) {
        if (!is_damage(error)) throw;
      }
    }
  }

  void fit_fields() {
    std::set<Digest> kinds;
    std::set<std::string> schemas;
    Findings drift;
    for (const FileId id : order_) {
      if (notes_[id].failure || !kinds.insert(notes_[id].kind).second) continue;
      const auto file = layout_.open_data(layout_.data_files, id);
      if (kinds.size() == 1) fit_to_first_file(layout_, file->table(), drift);
      fit_to_data(layout_.fields, file->table(), layout_.root, kRowsTried, drift);
      schemas.insert(file->table().schema()->ToString());
      if (!is_rebuilt(id)) audit_annotations(layout_, file->table(), findings_);
    }
    for (Finding& finding : drift.all()) {
      // The loader of v2 takes types from the files, and so minds only if they differ.
      if (!layout_.info.is_v3() && finding.code == "column-type-drift") {
        finding.severity = schemas.size() > 1 ? Severity::Error : Severity::Warning;
      }
      findings_.add(std::move(finding));
    }
  }

  bool is_rebuilt(FileId id) const {
    return id != kNoFile && layout_.rebuilt_footers.contains(layout_.data_files.path(id).key());
  }

  void index_rows() {
    row_index_.files = layout_.data_files;
    for (const FileId id : order_) {
      for (const Run& run : notes_[id].runs) row_index_.runs[run.episode].push_back(run);
    }
    row_index_.knows_every_episode = std::ranges::all_of(layout_.episodes, [&](const EpisodeEntry& entry) {
      return entry.length == 0 || row_index_.runs.contains(entry.number) || entry.data_file == kNoFile ||
             notes_[entry.data_file].runs.empty() || is_rebuilt(entry.data_file);
    });
  }

  /// Those in one file, or in any.
  std::vector<Run> runs_of(int64_t episode, FileId file) const {
    std::vector<Run> runs;
    if (const auto found = row_index_.runs.find(episode); found != row_index_.runs.end()) runs = found->second;
    std::erase_if(runs, [&](const Run& run) { return file != kNoFile && run.file != file; });
    return runs;
  }

  /// Leaves the rows unknown where reading the episode will fail with the right words.
  void find_rows(EpisodeEntry& entry) {
    std::vector<Run> named = runs_of(entry.number, entry.data_file);
    if (entry.data_file != kNoFile && rows_in(named) == entry.length) {
      entry.rows = std::move(named);
      return;
    }
    if (rows_in(runs_of(entry.number, kNoFile)) < entry.length && is_rebuilt(entry.data_file)) {
      entry.damage = {Error(ErrorKind::Corrupt, "the file is cut short before the episode's end")
                          .at(place_of(entry.data_file))
                          .classify("parquet-footer-missing")};
      return;
    }
    const bool can_open = entry.data_file != kNoFile && !notes_[entry.data_file].runs.empty();
    try {
      const auto file = can_open ? layout_.open_data(layout_.data_files, entry.data_file) : nullptr;
      entry.rows = search_rows(entry, file.get(), row_index_, findings_);
    } catch (const Error& error) {
      if (!is_damage(error)) throw;
      if (error.code() != "episode-length-mismatch") {
        entry.damage = {error};
        return;
      }
      state_.stated_lengths[entry.number] = entry.length;
      state_.is_disturbed = true;
      entry.rows = named.empty() ? runs_of(entry.number, kNoFile) : named;
      entry.length = rows_in(entry.rows);
    }
  }

  /// Whether a run holds the values of the episode that has its number.
  bool repeats(const Run& run, const EpisodeEntry& entry) const {
    if (entry.rows.size() != 1 || run.count != entry.length) return false;
    EpisodeRows left, right;
    left.append(layout_.open_data(layout_.data_files, run.file), run);
    right.append(layout_.open_data(layout_.data_files, entry.rows[0].file), entry.rows[0]);
    try {
      return std::ranges::all_of(layout_.fields, [&](const Field& field) {
        if (field.storage != Storage::Column || is_built_in(field.key)) return true;
        return same_values(left.read(field.key, field.feature.type()), right.read(field.key, field.feature.type()));
      });
    } catch (const Error& error) {
      if (!is_damage(error)) throw;
      return false;
    }
  }

  void report_leftover(const Run& run, const EpisodeEntry& entry) {
    // Comparing opens two files, so it stops once the worst is known.
    has_distinct_leftovers_ = has_distinct_leftovers_ || !repeats(run, entry);
    findings_.add({.code = "file-orphan",
                   // lerobot finds the files of v3 by listing the folder, and those of v2 when it loads all episodes.
                   .severity = Severity::Error,
                   .message = fmt::format("no episode refers to its rows of episode_index {}, which {} those in use",
                                          run.episode, has_distinct_leftovers_ ? "differ from" : "repeat"),
                   .place = place_of(run.file),
                   .remedy = has_distinct_leftovers_ ? Remedy::Salvage : Remedy::Lossless});
  }

  void adopt_or_leave_unclaimed_rows() {
    std::map<int64_t, size_t> listed;
    std::set<std::pair<FileId, int64_t>> claimed;  // Where claims start.
    std::set<FileId> named;
    for (size_t i = 0; i < layout_.episodes.size(); ++i) {
      listed.emplace(layout_.episodes[i].number, i);
      named.insert(layout_.episodes[i].data_file);
      for (const Run& run : layout_.episodes[i].rows) claimed.emplace(run.file, run.first);
    }
    std::vector<EpisodeEntry> adopted;
    for (const auto& [number, runs] : row_index_.runs) {
      EpisodeEntry found{.number = number, .length = 0};
      for (const Run& run : runs) {
        if (claimed.lower_bound({run.file, run.first}) != claimed.lower_bound({run.file, run.first + run.count}))
          continue;
        if (const auto owner = listed.find(number); owner != listed.end()) {
          if (!layout_.episodes[owner->second].rows.empty()) report_leftover(run, layout_.episodes[owner->second]);
        } else if (found.rows.empty() || run.file == found.data_file) {
          found.data_file = run.file;
          found.length += run.count;
          found.rows.push_back(run);
        } else {
          report_leftover(run, found);
        }
      }
      if (!found.rows.empty()) adopted.push_back(std::move(found));
    }
    for (const FileId id : order_) {
      if (!notes_[id].failure || named.contains(id)) continue;
      if (layout_.episodes.empty() && adopted.empty()) throw Error(*notes_[id].failure);
      const Error& failure = *notes_[id].failure;
      findings_.add({.code = failure.code() == "parquet-footer-missing" ? failure.code() : "file-orphan",
                     .severity = Severity::Error,
                     .message = "no episode refers to it, and nothing in it can be read: " + failure.cause(),
                     .place = place_of(id)});
    }
    adopt(std::move(adopted));
  }

  void adopt(std::vector<EpisodeEntry> adopted) {
    if (adopted.empty()) return;
    state_.is_disturbed = true;
    std::vector<EpisodeEntry>& episodes = layout_.episodes;
    const bool was_in_order = std::ranges::is_sorted(episodes, {}, &EpisodeEntry::number);
    std::ranges::move(adopted, std::back_inserter(episodes));
    if (was_in_order) std::ranges::stable_sort(episodes, {}, &EpisodeEntry::number);

    // A file of the table that cannot be read is the cause, if there is one.
    const std::string table = layout_.records->path().str();
    if (std::ranges::any_of(findings_.all(), [&](const Finding& one) {
          return one.code == "parquet-footer-missing" && one.place.file.starts_with(table);
        })) {
      return;
    }
    for (int64_t i = 0; i < std::ssize(episodes); ++i) {
      if (episodes[i].record != kNoRecord) continue;
      findings_.error("episode-metadata-missing", {.file = table, .episode = i},
                      "the data has {} of episode_index {}, but the episode table has no row for it",
                      counted(episodes[i].length, "row"), episodes[i].number);
    }
  }

  void report_lengths() {
    for (int64_t i = 0; i < std::ssize(layout_.episodes); ++i) {
      const EpisodeEntry& entry = layout_.episodes[i];
      const auto stated = state_.stated_lengths.find(entry.number);
      if (stated == state_.stated_lengths.end() || entry.record == kNoRecord) continue;
      findings_.error("episode-length-mismatch", {.file = layout_.records->file_of(entry.record).str(), .episode = i},
                      "its length is given as {}, but it has {}", stated->second, counted(entry.length, "row"));
    }
  }

  void report_numbering() {
    const std::vector<EpisodeEntry>& episodes = layout_.episodes;
    std::vector<std::string> moves;
    for (size_t first = 0, end = 0; first < episodes.size(); first = end) {
      end = first + 1;
      while (end < episodes.size() && episodes[end].number == episodes[end - 1].number + 1) ++end;
      if (episodes[first].number == first) continue;
      moves.push_back(end - first == 1 ? fmt::format("{} to {}", episodes[first].number, first)
                                       : fmt::format("{}-{} to {}-{}", episodes[first].number, episodes[end - 1].number,
                                                     first, end - 1));
    }
    const Place place{.file = layout_.records->path().str()};
    if (!moves.empty()) {
      state_.is_disturbed = true;
      if (moves.size() > kRenumberingsShown) {
        moves.resize(kRenumberingsShown);
        moves.emplace_back("and so on in order");
      }
      return findings_.error("episode-index-gap", place, "episodes are not numbered 0 to {}; repair renumbers {}",
                             episodes.size() - 1, fmt::join(moves, ", "));
    }
    std::vector<int64_t> records;
    for (const EpisodeEntry& entry : episodes) {
      if (entry.record != kNoRecord) records.push_back(entry.record);
    }
    if (!std::ranges::is_sorted(records) || std::ssize(records) != layout_.records->size()) {
      findings_.error("episode-index-gap", place,
                      "the table's rows are repeated, or not in the order of episode_index");
    }
  }

  CheckState& state_;
  Layout& layout_;
  Findings& findings_;
  std::vector<FileId> order_;
  /// By FileId.
  std::vector<FileNotes> notes_;
  RowIndex row_index_;
  bool has_distinct_leftovers_ = false;
};

}  // namespace

void place_rows(CheckState& state) { RowPlacer(state).run(); }

}  // namespace robospool::lerobot
