#pragma once

#include <memory>
#include <string>
#include <utility>

#include <arrow/result.h>
#include <arrow/status.h>

#include "base/error.h"

namespace robospool {

/// Throws a failed status as an Error: Missing or Io where the system refused, Unsupported where Arrow lacks
/// something, else Corrupt.
[[noreturn]] void throw_status(const arrow::Status& status);

inline void ok(const arrow::Status& status) {
  if (!status.ok()) throw_status(status);
}

template <typename T>
T ok(arrow::Result<T> result) {
  ok(result.status());
  return std::move(result).ValueUnsafe();
}

/// An Error on its way through Arrow, which takes no exceptions. throw_status() throws it again as it was.
struct CarriedError final : arrow::StatusDetail {
  explicit CarriedError(Error error) : error(std::move(error)) {}

  const char* type_id() const override { return "robospool::Error"; }
  std::string ToString() const override { return error.what(); }

  Error error;
};

/// What `work` returns, for code that Arrow calls.
template <typename Work>
auto as_result(const Work& work) -> arrow::Result<decltype(work())> {
  try {
    return work();
  } catch (const Error& error) {
    return arrow::Status(arrow::StatusCode::IOError, error.cause(), std::make_shared<CarriedError>(error));
  }
}

}  // namespace robospool
