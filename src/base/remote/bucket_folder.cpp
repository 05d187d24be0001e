#include "base/remote/bucket_folder.h"

#include <algorithm>

#include <arrow/buffer.h>
#include <arrow/filesystem/filesystem.h>
#include <arrow/io/memory.h>
#include <arrow/util/base64.h>
#include <arrow/util/io_util.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/ranges.h>

#include "base/arrow_status.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/remote/bucket_client.h"
#include "base/remote/requests.h"
#include "base/text.h"

namespace robospool::remote {
namespace {

/// The size of the pieces in which Arrow uploads to S3. GCS takes any multiple of 256 KiB.
constexpr int64_t kUploadPiece = 10 << 20;
constexpr int64_t kPiecesUnderWay = 2;
constexpr int64_t kReadPiece = 4 << 20;
/// Each holds up to three pieces in memory.
constexpr int kLargeUploads = 8;
constexpr int64_t kSmallUpload = 1 << 20;
/// S3 copies no larger object in one request.
constexpr int64_t kLargestCopy = 5'000'000'000;

bool says(const arrow::Status& status, std::string_view words) {
  return status.message().find(words) != std::string::npos;
}

bool is_absence(const arrow::Status& status) {
  return arrow::internal::ErrnoFromStatus(status) == ENOENT || says(status, "NOT_FOUND");
}

void require_granted(const arrow::Status& status) {
  // The first is what a repeated request meets if only the answer to the one before was lost. The second is a 400.
  if (says(status, "NO_SUCH_UPLOAD") || says(status, "REQUEST_TIMEOUT")) throw TransientFailure("the upload broke off");
  // GCS no longer knows the upload, which must begin anew.
  if (is_absence(status) && (says(status, "UploadChunk") || says(status, "QueryResumable"))) {
    throw TransientFailure("the upload broke off");
  }
  // Whoever knows the address of an upload to GCS can write with it.
  if (!status.ok()) throw Refusal(status.WithMessage(status.message().substr(0, status.message().find("upload_id="))));
}

arrow::fs::FileInfo file_of_size(std::string path, int64_t size) {
  arrow::fs::FileInfo info(std::move(path), arrow::fs::FileType::File);
  info.set_size(size);
  return info;
}

void pour(arrow::io::RandomAccessFile& source, int64_t size, arrow::io::OutputStream& stream, bool is_s3) {
  for (int64_t offset = 0, pieces = 1; offset < size; offset += kUploadPiece, ++pieces) {
    if (offset > 0) check_interrupt();
    const int64_t length = std::min(kUploadPiece, size - offset);
    const auto piece = source.ReadAt(offset, length);
    if (dynamic_cast<const CarriedError*>(piece.status().detail().get()) != nullptr) ok(piece.status());
    if (granted(piece)->size() != length) throw TransientFailure("the answer was cut short");
    require_granted(stream.Write(*piece));
    // Arrow sends S3's pieces in the background, and would queue the whole file.
    if (is_s3 && (pieces % kPiecesUnderWay == 0 || offset + length == size)) require_granted(stream.Flush());
  }
  require_granted(stream.Close());
}

}  // namespace

bool is_bucket_url(std::string_view text) { return text.starts_with("s3://") || text.starts_with("gs://"); }

BucketFolder::BucketFolder(const Url& url)
    : url_(url),
      client_(connect_for_writing(url, /*is_patient=*/false)),
      patient_client_(connect_for_writing(url, /*is_patient=*/true)) {}

Url BucketFolder::url_of(std::string_view name) const {
  return {.scheme = url_.scheme, .container = url_.container, .key = join_keys(url_.key, name)};
}

std::string BucketFolder::path_of(std::string_view name) const { return join_keys(url_.container, url_of(name).key); }

void BucketFolder::request(const std::string& name, const std::function<void(arrow::fs::FileSystem&)>& work,
                           bool is_long) const {
  within({.file = url_of(name).str()}, [&] { (is_long ? patient_client_ : client_)->request(work); });
}

BucketFolder::Listing BucketFolder::list(const std::string& folder) const {
  arrow::fs::FileSelector selector;
  selector.base_dir = path_of(folder);
  selector.allow_not_found = true;
  selector.recursive = true;
  const size_t prefix = path_of("").size() + 1;
  Listing files;
  request(folder, [&](arrow::fs::FileSystem& client) {
    for (const arrow::fs::FileInfo& info : granted(client.GetFileInfo(selector))) {
      if (!info.IsFile() || info.path().ends_with('/')) continue;
      const std::string name = info.path().substr(prefix);
      files[name] = {.key = name, .size = info.size(), .stamp = info.mtime().time_since_epoch().count()};
    }
  });
  return files;
}

std::optional<std::string> BucketFolder::read(const std::string& name) const {
  std::optional<std::string> content;
  request(name, [&](arrow::fs::FileSystem& client) {
    const auto stream = client.OpenInputStream(path_of(name));
    if (is_absence(stream.status())) return;
    std::string text;
    for (int64_t count = kReadPiece; count == kReadPiece;) {
      const auto piece = granted(stream)->Read(kReadPiece);
      if (is_absence(piece.status())) return;
      count = granted(piece)->size();
      text += view_of(*piece);
    }
    content = std::move(text);
  });
  return content;
}

void BucketFolder::read(const Object& file, int64_t offset, int64_t length, uint8_t* out) const {
  client_->read_unchecked({.key = url_of(file.key).key, .size = file.size}, offset, length, out);
}

std::string BucketFolder::md5_of(const std::string& name) const {
  std::string md5;
  request(name, [&](arrow::fs::FileSystem& client) {
    const auto metadata = granted(granted(client.OpenInputFile(path_of(name)))->ReadMetadata());
    if (url_.scheme == "s3") {
      md5 = replaced(metadata->Get("ETag").ValueOr(""), "\"", "");
      return;
    }
    const std::string bytes = arrow::util::base64_decode(metadata->Get("md5Hash").ValueOr("")).ValueOr("");
    md5 = fmt::format("{:02x}", fmt::join(std::vector<uint8_t>(bytes.begin(), bytes.end()), ""));
  });
  return md5;
}

void BucketFolder::send(const std::string& name, int64_t size, const Source& source) const {
  const auto give_back = [this](const void* /*turn*/) {
    const std::lock_guard lock(mutex_);
    --large_uploads_;
    turn_ended_.notify_one();
  };
  std::unique_ptr<const void, decltype(give_back)> turn(nullptr, give_back);
  if (size > kSmallUpload) {
    std::unique_lock lock(mutex_);
    turn_ended_.wait(lock, [&] { return large_uploads_ < kLargeUploads; });
    ++large_uploads_;
    turn.reset(this);
    lock.unlock();
    check_interrupt();
  }
  const bool is_s3 = url_.scheme == "s3";
  const auto attempt = [&](arrow::fs::FileSystem& client) {
    const auto file = source(client);
    const auto stream = granted(client.OpenOutputStream(path_of(name)));
    try {
      pour(*file, size, *stream, is_s3);
    } catch (...) {
      // Its destructor would complete the upload.
      std::ignore = stream->Abort();
      throw;
    }
  };
  request(name, attempt, /*is_long=*/size >= kUploadPiece);
}

void BucketFolder::write(const std::string& name, std::string_view content) const {
  send(name, std::ssize(content), [&](arrow::fs::FileSystem&) {
    return std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(content));
  });
}

void BucketFolder::upload(const std::string& name, const LocalPath& file) const {
  const File opened(Path::parse(file.string()), /*may_be_empty=*/true);
  send(name, opened.size(), [&](arrow::fs::FileSystem&) { return opened.handle(); });
}

void BucketFolder::copy(const Object& from, const std::string& to) const {
  const bool is_s3 = url_.scheme == "s3";
  bool is_beyond_server = is_s3 && from.size > kLargestCopy;
  if (!is_beyond_server) {
    request(
        to,
        [&](arrow::fs::FileSystem& client) {
          const arrow::Status status = client.CopyFile(path_of(from.key), path_of(to));
          // The client has hung up on a server that was silent for too long, and would do so every time.
          is_beyond_server = is_s3 && from.size >= kUploadPiece && says(status, "curlCode: 28");
          if (!is_beyond_server) require_granted(status);
        },
        /*is_long=*/from.size >= kUploadPiece);
  }
  if (!is_beyond_server) return;
  send(to, from.size, [&](arrow::fs::FileSystem& client) {
    return granted(client.OpenInputFile(file_of_size(path_of(from.key), from.size)));
  });
}

void BucketFolder::remove(const std::string& name) const {
  request(name, [&](arrow::fs::FileSystem& client) {
    if (const arrow::Status status = client.DeleteFile(path_of(name)); !is_absence(status)) require_granted(status);
  });
}

void BucketFolder::remove_markers(const std::string& folder) const {
  if (url_.scheme == "s3" && list(folder).empty()) remove_folder(folder);
}

void BucketFolder::remove_folder(const std::string& name) const {
  const auto attempt = [&](arrow::fs::FileSystem& client) {
    // DeleteDir() wants a marker on GCS, and DeleteDirContents() makes one on S3.
    if (url_.scheme == "s3") {
      if (const arrow::Status status = client.DeleteDir(path_of(name)); !is_absence(status)) require_granted(status);
      return;
    }
    const arrow::Status status = client.DeleteDirContents(path_of(name), /*missing_dir_ok=*/true);
    if (is_absence(status)) throw TransientFailure("the folder changed while it was being removed");
    require_granted(status);
  };
  request(name, attempt);
}

}  // namespace robospool::remote
