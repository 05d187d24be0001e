#include "formats/lerobot/data_file.h"

#include <algorithm>

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include "model/columns.h"
#include "model/conform.h"

namespace robospool::lerobot {
namespace {

constexpr int64_t kRowsAtOnce = 1 << 20;
constexpr int64_t kFooterBytes = 8 << 10;
constexpr int64_t kBytesPerColumnChunk = 1 << 10;

ArrayPtr read_rows(const ParquetFile& table, const std::string& name, const TypePtr& type, int64_t first,
                   int64_t count) {
  const Place place{.file = table.path().str(), .feature = name};
  const int column = table.find_column(name);
  if (column < 0)
    throw Error(ErrorKind::Corrupt, "the file has no such column").at(place).classify("column-type-drift");
  ArrayPtr values = within(place, [&] { return table.read(column, first, count); });
  try {
    return type ? conform(values, type) : values;
  } catch (Error& error) {
    error.at(place).classify("column-type-drift");
    throw;
  }
}

}  // namespace

int64_t rows_in(std::span<const Run> runs) {
  int64_t rows = 0;
  for (const Run& run : runs) rows += run.count;
  return rows;
}

DataFile::DataFile(const Path& path, FileId id, ParquetFooter rebuilt) : table_(path, std::move(rebuilt)) {
  if (!is_numbered()) return;
  for (int64_t row = 0; row < table_.row_count();) {
    const int64_t count = std::min(kRowsAtOnce, table_.row_count() - row);
    const ArrayPtr column = read_rows(table_, "episode_index", column_type(DType::Int64), row, count);
    const Place place{.file = path.str(), .feature = "episode_index"};
    for (const int64_t episode : within(place, [&] { return numbers_as_integers(column); })) {
      if (runs_.empty() || runs_.back().episode != episode) runs_.push_back({episode, id, row, 0});
      ++runs_.back().count;
      ++row;
    }
  }
  std::ranges::stable_sort(runs_, {}, &Run::episode);
}

std::span<const Run> DataFile::runs_of(int64_t episode) const {
  const auto found = std::ranges::equal_range(runs_, episode, {}, &Run::episode);
  return {found.begin(), found.end()};
}

int64_t DataFile::memory_size() const {
  return kFooterBytes + std::ssize(table_.group_starts()) * table_.schema()->num_fields() * kBytesPerColumnChunk +
         std::ssize(runs_) * int64_t{sizeof(Run)};
}

int64_t EpisodeRows::size() const {
  int64_t rows = 0;
  for (const Piece& piece : pieces_) rows += piece.run.count;
  return rows;
}

EpisodeRows EpisodeRows::slice(int64_t first, int64_t count) const {
  EpisodeRows sliced;
  for (const auto& [file, run] : pieces_) {
    const int64_t from = std::max<int64_t>(first, 0);
    const int64_t to = std::min(first + count, run.count);
    if (from < to) sliced.append(file, {run.episode, run.file, run.first + from, to - from});
    first -= run.count;
  }
  return sliced;
}

bool EpisodeRows::has(const std::string& column) const {
  return std::ranges::all_of(pieces_, [&](const Piece& piece) { return piece.file->table().find_column(column) >= 0; });
}

ArrayPtr EpisodeRows::read(const std::string& column, const TypePtr& type) const {
  std::vector<ArrayPtr> parts;
  parts.reserve(pieces_.size());
  for (const auto& [file, run] : pieces_) {
    const TypePtr& wanted = type || parts.empty() ? type : parts.front()->type();
    parts.push_back(read_rows(file->table(), column, wanted, run.first, run.count));
  }
  return concatenate(parts, type ? type : parts.at(0)->type());
}

ArrayPtr EpisodeRows::read_step(const std::string& column, const TypePtr& type, int64_t step) const {
  size_t piece = 0;
  while (step >= pieces_.at(piece).run.count) step -= pieces_[piece++].run.count;
  return read_rows(pieces_[piece].file->table(), column, type, pieces_[piece].run.first + step, 1);
}

std::vector<int64_t> EpisodeRows::integers(const std::string& column) const {
  const ArrayPtr values = read(column, column_type(DType::Int64));
  return within({.file = file().str(), .feature = column}, [&] { return numbers_as_integers(values); });
}

std::vector<double> EpisodeRows::numbers(const std::string& column) const {
  const ArrayPtr stored = read(column, nullptr);
  // Widening plain floats needs none of the checks that conforming makes.
  return numbers_as_doubles(stored->type_id() == arrow::Type::FLOAT ? stored
                                                                    : read(column, column_type(DType::Float64)));
}

std::vector<double> step_times(const EpisodeRows& rows, int64_t length, double fps) {
  if (rows.has("timestamp")) return rows.numbers("timestamp");
  std::vector<double> times(length);
  for (int64_t step = 0; step < length; ++step) times[step] = static_cast<double>(step) / fps;
  return times;
}

}  // namespace robospool::lerobot
