#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/json.h"
#include "model/documents.h"

namespace robospool {

/// A versioned dataset lies in NAME/1.0.0/, and the card of its repository beside the versions.
std::vector<Path> folders_with_documents(const Path& root);

/// Changes when any file below `source` is added, removed, resized or touched.
std::string fingerprint(const Path& source);

/// The files of a job's sources, as they were when it began.
class SourceFiles {
 public:
  /// Each root is a dataset's folder or a lone file.
  explicit SourceFiles(const std::vector<Path>& roots);

  /// For each source, a digest of its files' names, sizes and times. It is the same on every machine of a cluster.
  Json fingerprints() const;
  /// A digest that also tells apart files of equal size and time. Machines that share a file system agree on it.
  std::string identities() const;

  /// Throws Usage if writing to `destination` could change a source, directly or through one of its links.
  void require_apart_from(const Path& destination, bool replaces) const;
  /// Names each link by which data from outside a source's folder is about to be read.
  void tell_of_links(Findings& findings) const;
  /// Names the files beside a source's own, such as a calibration, that no output gets.
  void tell_of_other_files(Findings& findings) const;
  /// Adds the cards and licences beside the sources. `info` describes them together.
  void add_documents(const DatasetInfo& info, Documents& documents, Findings& findings) const;

  /// Throws if any of the files has been changed, replaced or removed since.
  void require_unchanged() const;

 private:
  struct Source {
    Path root;
    std::vector<Entry> entries;
    /// Those that the dataset is read from, if its format tells.
    std::set<LocalPath> files;
    /// Those that lead out of the root.
    std::vector<Path> links;

    bool is_read_from(const Entry& entry) const {
      return entry.type == Entry::Type::File && (files.empty() || files.contains(entry.path.key()));
    }
  };

  std::vector<Source> sources_;
};

}  // namespace robospool
