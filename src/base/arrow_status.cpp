#include "base/arrow_status.h"

#include <arrow/util/io_util.h>

#include "base/output.h"

namespace robospool {

void throw_status(const arrow::Status& status) {
  if (const auto* carried = dynamic_cast<const CarriedError*>(status.detail().get())) throw Error(carried->error);
  if (const int number = arrow::internal::ErrnoFromStatus(status)) throw system_error(number, status.message());
  const bool lacking = status.IsNotImplemented() || status.IsCapacityError() || status.IsOutOfMemory();
  throw Error(lacking ? ErrorKind::Unsupported : ErrorKind::Corrupt, "{}", status.message());
}

}  // namespace robospool
