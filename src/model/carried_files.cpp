#include "model/carried_files.h"

#include "base/path.h"

namespace robospool {

bool may_carry(const Path& file, const Path& folder, Findings& findings) {
  if (stays_within(file, folder)) return true;
  findings.warn("link-leads-out", {.file = file.str()},
                "this link leads out of the dataset's folder, and is not carried along");
  return false;
}

}  // namespace robospool
