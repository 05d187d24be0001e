#pragma once

#include <functional>
#include <memory>

#include "arrays/file_set.h"
#include "formats/folders/clocks.h"
#include "formats/folders/listing.h"
#include "model/episode.h"
#include "model/schema.h"

/// What the files of one episode hold, before any of it is matched to steps.
namespace robospool::folders {

/// A camera, an array, or columns of a table that belong together. An episode field has one row.
struct Series {
  /// Its file's name without the extension, and its place in that file.
  std::string stem;
  std::string path;
  Path file;
  Feature feature;
  int64_t rows = 0;
  /// Called from many threads.
  std::function<Column(const StepRange& rows, bool is_random_access)> read;
  /// Set if it holds times.
  std::optional<TimeName> time_name;
  std::shared_ptr<const Clock> clock;
  std::shared_ptr<const Video> video;
  /// The row of each step. Empty if step i has row i.
  std::vector<int64_t> picks;
  /// If each step has a list of rows: step i has those from [i] to before [i + 1].
  std::vector<int64_t> bounds;
  /// Why it cannot be matched to the steps.
  std::optional<Error> fault;

  std::string address() const { return arrays::joined(stem, path); }
  bool is_field() const { return feature.scope == Scope::Episode; }
};

/// Has the series give these rows, from memory.
void hold_rows(Series& series, const ArrayPtr& values);

struct Contents {
  std::vector<Series> series;
  std::vector<Path> left_out;
  /// Roughly what it holds in memory.
  int64_t memory = 0;
  int64_t length = 0;
};

/// The arrays of all episodes, so that the number of open files is bounded for the dataset.
struct ArrayFiles {
  std::shared_ptr<const arrays::FileSet> files;
  std::map<std::string, size_t> positions;
};

/// The features are not yet named.
Contents read_contents(const EpisodeFiles& episode, const ArrayFiles& arrays, const SourceOptions& options);

/// Adds a text, number or boolean as an episode field, unless there is one of that name. Anything else becomes its
/// JSON.
void add_field(Contents& contents, const Path& file, const std::string& name, const Json& value);

}  // namespace robospool::folders
