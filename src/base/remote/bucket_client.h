#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <utility>

#include <arrow/result.h>

#include "base/remote/store.h"

namespace arrow::fs {
class FileSystem;
}

namespace robospool::remote {

/// A failed Status on its way to BucketClient::request().
struct Refusal : std::exception {
  explicit Refusal(arrow::Status status) : status(std::move(status)) {}
  arrow::Status status;
};

template <typename T>
T granted(arrow::Result<T> result) {
  if (!result.ok()) throw Refusal(result.status());
  return std::move(result).ValueUnsafe();
}

/// Arrow's file system for one bucket, with the environment's settings. Its paths start with the bucket's name.
class BucketClient {
 public:
  virtual ~BucketClient() = default;

  /// `work` throws a Refusal for what fails. It is called again as requests.h says, unless that cannot help.
  virtual void request(const std::function<void(arrow::fs::FileSystem&)>& work) = 0;
  /// As Store::read(), without the request that tells whether the object was replaced.
  virtual void read_unchecked(const Object& file, int64_t offset, int64_t length, uint8_t* out) = 0;
};

/// It makes no request yet. A patient client is for large objects: it waits long for an answer, and repeats one piece
/// of an upload before it gives up the whole.
std::shared_ptr<BucketClient> connect_for_writing(const Url& url, bool is_patient);

}  // namespace robospool::remote
