#include "formats/log/containers/database.h"

#include <algorithm>
#include <array>

#include <pthread.h>
#include <sqlite3.h>

#include "formats/log/containers/damage.h"

namespace robospool::logs {
namespace {

constexpr std::string_view kSqliteMagic{"SQLite format 3\0", 16};
constexpr int64_t kSqliteHeaderBytes = 100;

/// The locks that all connections share, outermost first. A child would wait for ever on one that fork() copied held.
constexpr std::array kSqliteLocks = {SQLITE_MUTEX_STATIC_OPEN, SQLITE_MUTEX_STATIC_MASTER, SQLITE_MUTEX_STATIC_PRNG,
                                     SQLITE_MUTEX_STATIC_LRU,  SQLITE_MUTEX_STATIC_PMEM,   SQLITE_MUTEX_STATIC_MEM};

void lock_sqlite() {
  for (const int lock : kSqliteLocks) sqlite3_mutex_enter(sqlite3_mutex_alloc(lock));
}

void unlock_sqlite() {
  for (const int lock : kSqliteLocks) sqlite3_mutex_leave(sqlite3_mutex_alloc(lock));
}

int64_t declared_size(std::string_view header) {
  const auto word = [&](size_t offset) {
    return __builtin_bswap32(RecordBytes(header.substr(offset)).number<uint32_t>());
  };
  // The count of pages holds only if it was written at the last change.
  if (word(24) != word(92)) return 0;
  const int64_t page_size = word(16) >> 16;
  return (page_size == 1 ? 65536 : page_size) * word(28);
}

}  // namespace

struct Database::Vfs {
  struct Handle {
    sqlite3_file base;
    Database* database;
  };

  /// SQLite opens the file within sqlite3_open_v2(), on the caller's thread.
  static inline thread_local Database* opening = nullptr;

  static Database& of(sqlite3_file* file) { return *reinterpret_cast<Handle*>(file)->database; }

  static int read(sqlite3_file* file, void* out, int length, sqlite3_int64 offset) {
    Database& database = of(file);
    try {
      // SQLite's own way, to fill in zeros, would pass a message with its end missing.
      if (length > database.source_->size() - offset) throw Damage{"a page lies past the end of the file"};
      database.source_->read_into(offset, length, out);
      return SQLITE_OK;
    } catch (...) {
      database.failure_ = std::current_exception();
      return SQLITE_IOERR_READ;
    }
  }

  static int open(sqlite3_vfs*, const char*, sqlite3_file* file, int flags, int* granted) {
    static constexpr sqlite3_io_methods kMethods = {
        .iVersion = 1,
        .xClose = [](sqlite3_file*) { return SQLITE_OK; },
        .xRead = read,
        .xWrite = [](sqlite3_file*, const void*, int, sqlite3_int64) { return SQLITE_READONLY; },
        .xTruncate = [](sqlite3_file*, sqlite3_int64) { return SQLITE_READONLY; },
        .xSync = [](sqlite3_file*, int) { return SQLITE_OK; },
        .xFileSize =
            [](sqlite3_file* opened, sqlite3_int64* size) {
              *size = of(opened).size_;
              return SQLITE_OK;
            },
        .xLock = [](sqlite3_file*, int) { return SQLITE_OK; },
        .xUnlock = [](sqlite3_file*, int) { return SQLITE_OK; },
        .xCheckReservedLock =
            [](sqlite3_file*, int* is_reserved) {
              *is_reserved = 0;
              return SQLITE_OK;
            },
        .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
        .xSectorSize = [](sqlite3_file*) { return 4096; },
        .xDeviceCharacteristics = [](sqlite3_file*) { return SQLITE_IOCAP_IMMUTABLE; }};
    file->pMethods = nullptr;
    if ((flags & SQLITE_OPEN_MAIN_DB) == 0 || opening == nullptr) return SQLITE_CANTOPEN;
    *reinterpret_cast<Handle*>(file) = {{&kMethods}, opening};
    if (granted != nullptr) *granted = SQLITE_OPEN_READONLY;
    return SQLITE_OK;
  }

  /// The system's VFS, but for files.
  static const char* name() {
    static const char* const registered = [] {
      static sqlite3_vfs vfs = *sqlite3_vfs_find(nullptr);
      vfs.zName = "robospool";
      vfs.szOsFile = sizeof(Handle);
      vfs.xOpen = open;
      vfs.xDelete = [](sqlite3_vfs*, const char*, int) { return SQLITE_READONLY; };
      vfs.xAccess = [](sqlite3_vfs*, const char*, int, int* exists) {
        *exists = 0;
        return SQLITE_OK;
      };
      vfs.xFullPathname = [](sqlite3_vfs*, const char* path, int size, char* out) {
        sqlite3_snprintf(size, out, "%s", path);
        return SQLITE_OK;
      };
      sqlite3_vfs_register(&vfs, /*makeDflt=*/0);
      pthread_atfork(lock_sqlite, unlock_sqlite, unlock_sqlite);
      return vfs.zName;
    }();
    return registered;
  }
};

Database::Database(SourcePtr source) : source_(std::move(source)), connection_(nullptr, sqlite3_close) {
  Window window(*source_, /*read_ahead=*/0);
  const std::string_view header = window.at(0, kSqliteHeaderBytes);
  if (!header.starts_with(kSqliteMagic)) throw Damage{"it does not start as an SQLite file does"};
  size_ = std::max(source_->size(), declared_size(header));

  sqlite3* connection = nullptr;
  Vfs::opening = this;
  const int status = sqlite3_open_v2(
      "bag", &connection, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_PRIVATECACHE, Vfs::name());
  Vfs::opening = nullptr;
  connection_.reset(connection);
  if (status != SQLITE_OK) fail();
  // A view or a virtual table in a stranger's file could run any query.
  sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  sqlite3_drop_modules(connection, nullptr);
  for_each("PRAGMA cell_size_check = ON", {});
}

void Database::fail() const {
  if (failure_) std::rethrow_exception(failure_);
  throw Damage{fmt::format("SQLite says: {}", sqlite3_errmsg(connection_.get()))};
}

void Database::for_each(const std::string& query, const std::function<void(const Row&)>& visit) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), query.c_str(), -1, &statement, nullptr) != SQLITE_OK) fail();
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> ending(statement, sqlite3_finalize);
  for (int status = sqlite3_step(statement); status != SQLITE_DONE; status = sqlite3_step(statement)) {
    if (status != SQLITE_ROW) fail();
    if (visit) visit(Row(*this, statement));
  }
}

int64_t Database::Row::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Database::Row::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  if (data != nullptr) return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
  if (sqlite3_errcode(database_.connection_.get()) == SQLITE_NOMEM) database_.fail();
  return {};
}

}  // namespace robospool::logs
