#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/output.h"
#include "base/remote/store.h"

namespace arrow::fs {
class FileSystem;
}
namespace arrow::io {
class RandomAccessFile;
}

namespace robospool::remote {

class BucketClient;

/// Whether this is an s3:// or gs:// URL.
bool is_bucket_url(std::string_view text);

/// The objects below one URL of a bucket, for a job that writes there. Names are relative to it. Nothing is cached, and
/// every call is retried as requests.h says. An object appears whole or not at all, and whatever was written is in the
/// next listing. There is no rename, and no write on a condition. Safe to use from many threads.
class BucketFolder {
 public:
  /// By name.
  using Listing = std::map<std::string, Object>;

  /// How many small requests are worth having under way at once.
  static constexpr int kRequests = 16;

  /// It makes no request yet.
  explicit BucketFolder(const Url& url);

  Url url_of(std::string_view name) const;

  /// Every file below `folder`, at any depth. Stamps are times on the server's clock, in nanoseconds.
  Listing list(const std::string& folder) const;
  /// Empty if it is absent.
  std::optional<std::string> read(const std::string& name) const;
  /// For an object that is never replaced.
  void read(const Object& file, int64_t offset, int64_t length, uint8_t* out) const;
  /// In hexadecimal, if the server tells it. S3 tells something else of an object under a key of KMS, or of one that
  /// was uploaded in pieces.
  std::string md5_of(const std::string& name) const;

  void write(const std::string& name, std::string_view content) const;
  /// If the file cannot be read to its end, or on an interrupt, GCS may be left with its beginning.
  void upload(const std::string& name, const LocalPath& file) const;
  /// Within the server, where it can.
  void copy(const Object& from, const std::string& to) const;

  /// What is absent counts as removed. On S3, both leave an empty object that marks the folder above.
  void remove(const std::string& name) const;
  void remove_folder(const std::string& name) const;
  /// Removes a folder that holds such markers and no file.
  void remove_markers(const std::string& folder) const;

 private:
  using Source = std::function<std::shared_ptr<arrow::io::RandomAccessFile>(arrow::fs::FileSystem&)>;

  std::string path_of(std::string_view name) const;
  void request(const std::string& name, const std::function<void(arrow::fs::FileSystem&)>& work,
               bool is_long = false) const;
  void send(const std::string& name, int64_t size, const Source& source) const;

  const Url url_;
  const std::shared_ptr<BucketClient> client_;
  const std::shared_ptr<BucketClient> patient_client_;
  mutable std::mutex mutex_;
  mutable std::condition_variable turn_ended_;
  mutable int large_uploads_ = 0;
};

}  // namespace robospool::remote
