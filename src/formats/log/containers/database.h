#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "formats/log/containers/source.h"

struct sqlite3;
struct sqlite3_stmt;

namespace robospool::logs {

/// A connection that reads SQLite's pages from a Source, so it takes no lock and makes no file. It serves one thread,
/// and must not be kept across fork(). What SQLite refuses is thrown as Damage.
class Database {
 public:
  class Row {
   public:
    int64_t integer(int column) const;
    /// Valid until the next row.
    std::string_view bytes(int column) const;

   private:
    friend Database;
    Row(const Database& database, sqlite3_stmt* statement) : database_(database), statement_(statement) {}

    const Database& database_;
    sqlite3_stmt* const statement_;
  };

  explicit Database(SourcePtr source);
  Database(const Database&) = delete;

  /// Whether it is shorter than its header says. The pages that it has can still be read.
  bool is_cut() const { return size_ > source_->size() || source_->is_cut(); }
  void for_each(const std::string& query, const std::function<void(const Row&)>& visit);

 private:
  struct Vfs;
  [[noreturn]] void fail() const;

  const SourcePtr source_;
  int64_t size_ = 0;
  /// What a read threw, which cannot pass through SQLite.
  std::exception_ptr failure_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace robospool::logs
