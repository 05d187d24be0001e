#pragma once

#include <optional>
#include <string>

#include <gmock/gmock.h>

#include "base/error.h"
#include "base/output.h"
#include "base/path.h"

namespace robospool {

/// A new folder that is removed with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();

  LocalPath operator/(const std::string& name) const { return folder_ / name; }
  Path path(const std::string& name = ".") const { return Path::parse((folder_ / name).string()); }

 private:
  LocalPath folder_;
};

/// A dataset that tests/reference/make.py has made, in $ROBOSPOOL_REFERENCE or else build/reference. Throws without it.
Path reference_path(const std::string& name);

/// One of other people's datasets ($ROBOSPOOL_CORPUS, else ../shared/corpus), if that is there.
std::optional<Path> corpus_path(const std::string& name);

}  // namespace robospool

/// Declares `variable` as the Path of a corpus dataset, or skips the test.
#define CORPUS_OR_SKIP(variable, name)                                                         \
  const auto variable##_found = ::robospool::corpus_path(name);                                \
  if (!variable##_found) GTEST_SKIP() << "needs other people's datasets in $ROBOSPOOL_CORPUS"; \
  const ::robospool::Path& variable = *variable##_found  // NOLINT(bugprone-macro-parentheses)

/// Expects `statement` to throw an Error of this kind whose message contains `text`.
#define EXPECT_ERROR(statement, error_kind, text)                                                                      \
  EXPECT_THAT([&] { statement; },                                                                                      \
              ::testing::Throws<::robospool::Error>(                                                                   \
                  ::testing::AllOf(::testing::Property(&::robospool::Error::kind, ::robospool::ErrorKind::error_kind), \
                                   ::testing::Property(&::robospool::Error::what, ::testing::HasSubstr(text)))))
