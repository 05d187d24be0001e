#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/output.h"

namespace robospool {

/// The Error for a foreign file at a name that the dataset needs.
Error name_taken(const LocalPath& path);

/// The renames that publish a dataset. They are listed and stored before the first is made, and a rename that was made
/// is passed over, so replaying the list after a kill completes it. Nothing is deleted here: what leaves the
/// destination goes into the job's work folder.
class Journal {
 public:
  /// Every path lies below `destination`. `trash` is an empty folder there.
  Journal(LocalPath destination, LocalPath trash);

  /// To a name that is free when its turn comes.
  void move(const LocalPath& from, const LocalPath& to);
  /// Takes a file, a link or a whole folder out of the dataset. The folders that this leaves empty go too.
  void remove(const LocalPath& path);
  /// Brings a staged file or folder in. A folder that exists already gets its content, through a link if it is one.
  /// Throws if a name is taken by something that is neither removed first nor in `replaceable`.
  void add(const LocalPath& from, const LocalPath& to, const std::set<LocalPath>& replaceable);
  /// Makes the rename that brings in `path`, or the folder above it, the last.
  void end_with(const LocalPath& path);

  Json to_json() const;
  /// Makes the renames of a stored journal that are not yet made.
  static void replay(const Json& journal, const LocalPath& destination);

 private:
  struct Rename {
    LocalPath from;
    LocalPath to;
    bool replaces = false;
  };

  const LocalPath destination_;
  const LocalPath trash_;
  std::vector<Rename> renames_;
  std::set<LocalPath> removed_;
  /// What move() will have put into the staging folder.
  std::set<LocalPath> arrivals_;
};

}  // namespace robospool
