#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "base/json.h"
#include "base/remote/bucket_folder.h"

namespace robospool {

/// The changes that publish a dataset in a bucket, which has no rename. The old dataset's files are removed, its
/// markers first, and then the new ones are copied from the work folder, markers last. The work folder stays as it is
/// meanwhile, so replaying the list after a kill completes it. Names are paths below the destination.
struct BucketJournal {
  std::set<std::string> removals;
  /// By the name that each is to have.
  std::map<std::string, remote::Object> copies;

  Json to_json() const;
  static BucketJournal from_json(const Json& json);

  /// Throws if a file to copy is not among `files`, or its name is taken by one that is not removed first.
  void require_possible(const remote::BucketFolder& bucket, const remote::BucketFolder::Listing& files) const;
  /// Makes the changes that `files`, a fresh listing, shows are not yet made. The journal was stored at the server's
  /// time `stored_at`. `confirm` is called before each change, and throws unless the run still holds its lock.
  void replay(const remote::BucketFolder& bucket, const remote::BucketFolder::Listing& files, int64_t stored_at,
              const std::function<void()>& confirm) const;
};

}  // namespace robospool
