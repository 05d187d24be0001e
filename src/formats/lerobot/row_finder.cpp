#include "formats/lerobot/row_finder.h"

#include <algorithm>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/text.h"

namespace robospool::lerobot {
namespace {

/// The rows where the lengths of the episodes before put them, if they are of one episode_index, whichever that is.
std::optional<Run> run_by_position(const EpisodeEntry& entry, const DataFile* named) {
  if (named == nullptr || entry.rows_of_all != named->table().row_count()) return std::nullopt;
  const auto covers = [&](const Run& run) {
    return run.first <= entry.rows_before && entry.rows_before + entry.length <= run.first + run.count;
  };
  if (named->is_numbered() && std::ranges::none_of(named->runs(), covers)) return std::nullopt;
  return Run{entry.number, entry.data_file, entry.rows_before, entry.length};
}

/// Those of the one file that has as many as the episode is long, else all if they add up to that.
std::vector<Run> runs_by_number(const EpisodeEntry& entry, const std::vector<Run>& runs, const FileSet& files) {
  std::map<FileId, std::vector<Run>> by_file;
  for (const Run& run : runs) by_file[run.file].push_back(run);
  std::erase_if(by_file, [&](const auto& item) { return rows_in(item.second) != entry.length; });
  if (by_file.size() > 1) {
    throw Error(ErrorKind::Corrupt,
                "its rows are not in the file that the episode table names, but both here and in {}",
                files.path(by_file.rbegin()->first).str())
        .at({.file = files.path(by_file.begin()->first).str()})
        .classify("file-orphan");
  }
  if (by_file.size() == 1) return by_file.begin()->second;
  return rows_in(runs) == entry.length ? runs : std::vector<Run>();
}

}  // namespace

std::vector<Run> search_rows(const EpisodeEntry& entry, const DataFile* named, const RowIndex& row_index,
                             Findings& findings) {
  static const std::vector<Run> none;
  const auto found = row_index.runs.find(entry.number);
  const std::vector<Run>& runs = found == row_index.runs.end() ? none : found->second;
  const auto file_of = [&](const Run& run) { return Place{.file = row_index.files.path(run.file).str()}; };

  const std::optional<Run> by_position = run_by_position(entry, named);
  if (by_position && !row_index.knows_every_episode) {
    findings.error("row-index-broken", file_of(*by_position),
                   "the rows of episode_index {} have another, but the lengths show which they are", entry.number);
    return {*by_position};
  }
  const std::vector<Run> by_number = runs_by_number(entry, runs, row_index.files);
  if (by_position && !by_number.empty()) {
    throw Error(ErrorKind::Corrupt, "the episode table puts its rows here, but by their episode_index they are in {}",
                file_of(by_number.front()).file)
        .at(file_of(*by_position))
        .classify("episode-file-pointer-wrong");
  }
  if (by_number.empty() && !runs.empty()) {
    throw Error(ErrorKind::Corrupt, "it has {}, but the episode table gives its length as {}",
                counted(rows_in(runs), "row"), entry.length)
        .at(file_of(runs.front()))
        .classify("episode-length-mismatch");
  }
  if (!by_number.empty() && entry.data_file != kNoFile) {
    findings.error("episode-file-pointer-wrong", file_of(by_number.back()),
                   "the rows of episode_index {} are here, but the episode table names {}", entry.number,
                   row_index.files.path(entry.data_file).name());
  }
  return by_number;
}

RowFinder::RowFinder(const Layout& layout, int64_t memory, int threads)
    : layout_(layout), files_(memory, std::mem_fn(&DataFile::memory_size), threads) {}

EpisodeRows RowFinder::find(const EpisodeEntry& entry, Findings& findings) const {
  const FileSet& files = layout_.data_files;
  if (entry.length == 0) throw Error(ErrorKind::Corrupt, "the episode has no rows");
  if (!entry.rows.empty()) return gather(files, entry.rows);

  std::shared_ptr<const DataFile> named;
  Error absence = Error(ErrorKind::Missing, "no data file has its rows")
                      .at({.file = (layout_.root / "data").str()})
                      .classify("file-missing");
  try {
    if (entry.data_file != kNoFile) named = open(files, entry.data_file);
  } catch (const Error& error) {
    if (error.code() != "file-missing") throw;
    absence = error;
  }
  if (named && rows_in(named->runs_of(entry.number)) == entry.length)
    return gather(files, named->runs_of(entry.number));
  if (named && !named->is_numbered()) {
    if (const auto run = run_by_position(entry, named.get())) return gather(files, {&*run, 1});
  }
  const auto everything = row_index();
  const std::vector<Run> runs = search_rows(entry, named.get(), *everything, findings);
  if (runs.empty()) throw Error(absence);
  return gather(everything->files, runs);
}

std::shared_ptr<const DataFile> RowFinder::open(const FileSet& files, FileId id) const {
  return files_.get(id, [&] { return layout_.open_data(files, id); });
}

std::shared_ptr<const RowIndex> RowFinder::row_index() const {
  return row_index_.get(0, [&] {
    auto row_index = std::make_shared<RowIndex>(RowIndex{layout_.data_files});
    bool all_were_read = true;
    for (const FileId id : row_index->files.add_files_in_folder()) {
      check_interrupt();
      try {
        const auto file = open(row_index->files, id);
        for (const Run& run : file->runs()) row_index->runs[run.episode].push_back(run);
      } catch (const Error& error) {
        if (is_outage(error)) throw;
        all_were_read = false;  // Reading the episodes that name this file reports it.
      }
    }
    row_index->knows_every_episode =
        !all_were_read || std::ranges::all_of(layout_.episodes, [&](const EpisodeEntry& entry) {
          return entry.length == 0 || row_index->runs.contains(entry.number) ||
                 (entry.data_file != kNoFile && !layout_.data_files.path(entry.data_file).is_file());
        });
    return row_index;
  });
}

EpisodeRows RowFinder::gather(const FileSet& files, std::span<const Run> runs) const {
  EpisodeRows rows;
  for (const Run& run : runs) rows.append(open(files, run.file), run);
  if (runs.size() == 1) return rows;
  const auto steps = rows.has("frame_index") ? rows.integers("frame_index") : std::vector<int64_t>();
  if (steps.empty() || std::ranges::adjacent_find(steps, std::greater_equal()) != steps.end()) {
    throw Error(ErrorKind::Corrupt, "its rows are not adjacent, and frame_index does not show that they are in order")
        .at({.file = rows.file().str()})
        .classify("row-index-broken");
  }
  return rows;
}

}  // namespace robospool::lerobot
