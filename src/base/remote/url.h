#pragma once

#include <string>
#include <string_view>

namespace robospool::remote {

/// s3://BUCKET/KEY, gs://BUCKET/KEY or hf://datasets/OWNER/NAME[@REVISION]/KEY.
struct Url {
  /// Throws unless it is one of these. The error never repeats a password.
  static Url parse(std::string_view text);

  std::string scheme;
  /// The bucket, or OWNER/NAME.
  std::string container;
  /// Empty where none was given.
  std::string revision;
  /// Without a slash at either end. The container's own is empty.
  std::string key;

  /// The URL of `other_key` in the same container, in the one spelling that it has.
  std::string with_key(std::string_view other_key) const;
  std::string str() const { return with_key(key); }
};

/// "a/b" from "a" and "b", either of which may be empty.
std::string join_keys(std::string_view folder, std::string_view name);
/// "a" from "a/b", and "" from "a".
std::string parent_key(std::string_view key);
/// Whether `key` lies anywhere below `folder`.
bool is_below(std::string_view key, std::string_view folder);

}  // namespace robospool::remote
