// S3 and Google Cloud Storage, through Arrow's file systems. They cannot ask for one version of an object, so beside
// each read goes a second request, which checks that the object is still the one that was listed.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <future>

#include <arrow/filesystem/filesystem.h>
#include <arrow/filesystem/s3fs.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/uri.h>

#include "base/error.h"
#include "base/lru_cache.h"
#include "base/path.h"
#include "base/remote/bucket_client.h"
#include "base/remote/http.h"
#include "base/remote/per_process.h"
#include "base/remote/requests.h"
#include "base/remote/s3_proxy.h"
#include "base/remote/store.h"
#include "base/text.h"

namespace robospool::remote {
namespace {

using arrow::fs::FileInfo;
using arrow::fs::FileSystem;
using Client = std::shared_ptr<FileSystem>;
using Handle = std::shared_ptr<arrow::io::RandomAccessFile>;

/// Arrow passes on the clients' codes as text alone.
constexpr std::array kForbidden = {"ACCESS_DENIED", "PERMISSION_DENIED", "UNAUTHENTICATED"};
constexpr std::array kNoBucket = {"NO_SUCH_BUCKET", "' not found"};
constexpr std::array kBusy = {"HTTP status 408", "HTTP status 429"};
constexpr std::array kMistaken = {"HTTP status 3", "HTTP status 4", "INVALID_",      "SIGNATURE",
                                  "NOT_FOUND",     "NO_SUCH_",      "does not exist"};
constexpr int kUploadThreads = 64;
constexpr int64_t kSecondNs = 1'000'000'000;
constexpr std::array kNoGoogleCredentials = {"OAuth2 access token"};

int64_t now_ns() { return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

bool mentions(const arrow::Status& status, const auto& words) {
  return std::ranges::any_of(words, [&](const char* word) { return status.message().find(word) != std::string::npos; });
}

/// Networks fail in too many ways to list, so any other failure counts as transient.
bool is_permanent(const arrow::Status& status) {
  if (mentions(status, kBusy)) return false;
  return status.IsInvalid() || mentions(status, kForbidden) || mentions(status, kNoBucket) ||
         mentions(status, kMistaken);
}

enum class BucketUse { Reading, Writing, PatientWriting };

/// with_retries() does it for all stores alike, but cannot repeat one piece of an upload.
struct OwnRetries final : arrow::fs::S3RetryStrategy {
  explicit OwnRetries(BucketUse use) : most(use == BucketUse::PatientWriting ? 4 : 0) {}

  bool ShouldRetry(const AWSErrorDetail& error, int64_t retries) override {
    return error.should_retry && retries < most;
  }
  int64_t CalculateDelayBeforeNextRetry(const AWSErrorDetail& /*error*/, int64_t retries) override {
    constexpr int64_t kFirstPauseMs = 100;
    return kFirstPauseMs << std::min(retries, most);
  }

  const int64_t most;
};

/// By Arrow's URI, whether they sign, and their use. An open file of GCS has cost two requests, and holds a socket.
struct Connections {
  LruCache<std::tuple<std::string, bool, BucketUse>, Client> clients{INT64_MAX};
  LruCache<std::tuple<const FileSystem*, std::string, int64_t, int64_t>, Handle> handles{128};
};

/// The clients are large libraries of their own, which only a URL is worth loading. Returns the library's name.
std::string load_client_library(bool is_s3) {
  std::string library = fmt::format(ROBOSPOOL_ARROW_PLUGIN, is_s3 ? "s3" : "gcs");
  // Google's client takes no option for the certificates, and by itself does not look where Red Hat keeps them.
  if (const std::string file = certificate_file(); !is_s3 && !file.empty()) setenv("SSL_CERT_FILE", file.c_str(), 0);
  arrow::Status status = arrow::fs::LoadFileSystemFactories(library.c_str());
  if (status.ok()) status = arrow::fs::Initialize({.tls_ca_file_path = setting({"AWS_CA_BUNDLE"}, certificate_file())});
  if (!status.ok()) throw Error(ErrorKind::Unsupported, "cannot load {}: {}", library, status.message());
  return library;
}

/// The AWS client must be shut down before its statics go. A forked child lacks the threads for that, and would crash
/// in their destructors, so it leaves without them.
void shut_down_s3_at_exit() {
  static const pid_t first_user = getpid();
  const auto shut_down = [](int status, void* /*unused*/) {
    if (getpid() == first_user) return arrow::fs::EnsureFinalized();
    std::fflush(nullptr);
    _exit(status);
  };
  on_exit(shut_down, nullptr);
}

/// The query of Arrow's URI for an endpoint such as http://host:9000.
std::string endpoint_query(std::string_view endpoint, std::string_view usual_scheme) {
  const size_t mark = endpoint.find("://");
  const bool has_scheme = mark != std::string_view::npos;
  std::string_view host = has_scheme ? endpoint.substr(mark + 3) : endpoint;
  while (host.ends_with('/')) host.remove_suffix(1);
  return fmt::format("scheme={}&endpoint_override={}", has_scheme ? endpoint.substr(0, mark) : usual_scheme,
                     arrow::util::UriEscape(host));
}

/// Without an endpoint, Arrow asks AWS for the bucket's region.
std::string s3_query() {
  const std::string endpoint = setting({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  if (endpoint.empty()) return {};
  const std::string region = setting({"AWS_REGION", "AWS_DEFAULT_REGION"}, "us-east-1");
  return fmt::format("?{}&region={}", endpoint_query(endpoint, "https"), arrow::util::UriEscape(region));
}

/// Google's client would go on retrying by itself for a quarter of an hour.
std::string gcs_query(BucketUse use) {
  const std::string endpoint = setting({"STORAGE_EMULATOR_HOST"});
  const std::string limit = use == BucketUse::PatientWriting ? "10" : "0.5";
  return "?retry_limit_seconds=" + limit + (endpoint.empty() ? "" : "&" + endpoint_query(endpoint, "http"));
}

void set_up_for_writing(arrow::fs::S3Options& options, BucketUse use) {
  // Without it, Arrow spends three requests on the smallest object.
  options.allow_delayed_open = true;
  // A server may be silent while it copies an object, and AWS's client hangs up after 3 s.
  options.request_timeout = use == BucketUse::PatientWriting ? 120 : 20;
}

class Bucket final : public Store, public BucketClient {
 public:
  Bucket(const Url& url, BucketUse use)
      : is_s3_(url.scheme == "s3"),
        use_(use),
        name_(url.container),
        address_(name_ + (is_s3_ ? s3_query() : gcs_query(use))),
        starts_signed_(use != BucketUse::Reading && (is_s3_ || setting({"STORAGE_EMULATOR_HOST"}).empty())) {}

  std::vector<Object> list(const std::string& folder) override {
    arrow::fs::FileSelector selector;
    selector.base_dir = join_keys(name_, folder);
    selector.allow_not_found = true;
    selector.recursive = lists_whole_trees();
    std::vector<Object> objects;
    request([&](FileSystem& client) {
      for (const FileInfo& info : granted(client.GetFileInfo(selector))) objects.push_back(object_of(info));
      if (objects.empty()) look_for_hidden(client, selector.base_dir);
      if (!objects.empty()) is_in_sight_ = true;
    });
    if (std::ranges::any_of(objects, [now = now_ns()](const Object& one) { return one.stamp > now; })) {
      clocks_disagree_ = true;
    }
    return objects;
  }

  /// Arrow's listing of one folder of GCS shows only the subfolders that Arrow itself made.
  bool lists_whole_trees() const override { return !is_s3_; }

  std::optional<Object> find(const std::string& key) override {
    FileInfo info;
    request([&](FileSystem& client) {
      auto found = client.GetFileInfo(join_keys(name_, key));
      if (!mentions(found.status(), kForbidden)) info = granted(std::move(found));
    });
    return info.IsFile() || info.IsDirectory() ? std::optional(object_of(info)) : std::nullopt;
  }

  void read(const Object& file, int64_t offset, int64_t length, uint8_t* out) override {
    FileInfo info(join_keys(name_, file.key), arrow::fs::FileType::File);
    info.set_size(file.size);
    request([&](FileSystem& client) {
      auto is_current = std::async(std::launch::async, [&] { return is_unchanged(client, file); });
      const auto count = read_range(client, info, file.stamp, offset, length, out);
      if (!is_current.get()) throw source_changed(Path());
      if (granted(count) != length) throw TransientFailure("the answer was cut short");
    });
  }

  void read_unchecked(const Object& file, int64_t offset, int64_t length, uint8_t* out) override {
    FileInfo info(join_keys(name_, file.key), arrow::fs::FileType::File);
    info.set_size(file.size);
    request([&](FileSystem& client) {
      const int64_t count = granted(read_range(client, info, file.stamp, offset, length, out));
      if (count != length) throw TransientFailure("the answer was cut short");
    });
  }

 private:
  /// Some servers answer 404 to an anonymous caller, rather than admit that a private bucket exists. If credentials
  /// show more at `path` than `asked` was shown, this throws a Refusal, so that request() turns to them.
  void look_for_hidden(FileSystem& asked, const std::string& path) const {
    if (is_in_sight_ || signs_ || &asked != &client(/*signs=*/false)) return;
    const auto is_there = [](const auto& info) { return info.ok() && info->type() != arrow::fs::FileType::NotFound; };
    if (is_there(asked.GetFileInfo(path))) return;
    const auto found = client(/*signs=*/true).GetFileInfo(path);
    if (is_there(found)) throw Refusal(arrow::Status::IOError(kForbidden[0]));
    if (found.ok() || is_permanent(found.status()) || mentions(found.status(), kNoGoogleCredentials)) return;
    throw Refusal(found.status());
  }

  static arrow::Result<int64_t> read_range(FileSystem& client, const FileInfo& info, int64_t stamp, int64_t offset,
                                           int64_t length, uint8_t* out) try {
    return length == info.size() ? granted(client.OpenInputStream(info))->Read(length, out)
                                 : handle_of(client, info, stamp)->ReadAt(offset, length, out);
  } catch (const Refusal& refusal) {
    return refusal.status;
  }

  bool is_unchanged(FileSystem& client, const Object& file) const {
    // Its folder may have been listed only after it was replaced.
    if (file.stamp > opened_ns_ && !clocks_disagree_) return false;
    const FileInfo info = granted(client.GetFileInfo(join_keys(name_, file.key)));
    const Object now = object_of(info);
    if (!info.IsFile() || now.size != file.size || now.stamp / kSecondNs != file.stamp / kSecondNs) return false;
    if (!is_s3_) return now.stamp == file.stamp;
    // S3 tells an object's time in whole seconds, and a listing may be finer. That matters only if the dataset was
    // opened within the second in which the object was written.
    if (file.stamp % kSecondNs == 0 || file.stamp / kSecondNs < opened_ns_ / kSecondNs) return true;
    arrow::fs::FileSelector folder;
    folder.base_dir = join_keys(name_, parent_key(file.key));
    return std::ranges::any_of(granted(client.GetFileInfo(folder)), [&](const FileInfo& listed) {
      return listed.path() == info.path() && object_of(listed).stamp == file.stamp;
    });
  }

  static Handle handle_of(FileSystem& client, const FileInfo& info, int64_t stamp) {
    return *per_process<Connections>().handles.get({&client, info.path(), info.size(), stamp}, [&] {
      const Handle handle = granted(client.OpenInputFile(info));
      // A file of GCS connects at its first use, with no lock, and ReadAt() would report any failure as "closed".
      granted(handle->Tell());
      return std::make_shared<const Handle>(handle);
    });
  }

  Object object_of(const FileInfo& info) const {
    std::string key = info.path().substr(std::min(info.path().size(), name_.size() + 1));
    const bool is_folder = info.IsDirectory() || key.ends_with('/');
    if (key.ends_with('/')) key.pop_back();
    return {std::move(key), is_folder, is_folder ? 0 : info.size(), info.mtime().time_since_epoch().count()};
  }

  FileSystem& client(bool signs) const {
    return **per_process<Connections>().clients.get({address_, signs, use_}, [&] {
      const std::string library = load_client_library(is_s3_);
      // Every upload to S3 is a task of Arrow's pool, where a small one must not wait behind large ones.
      if (use_ != BucketUse::Reading) std::ignore = arrow::io::SetIOThreadPoolCapacity(kUploadThreads);
      arrow::fs::FileSystemFactoryOptions options;
      if (is_s3_)
        options.emplace_back("retry_strategy", std::shared_ptr<arrow::fs::S3RetryStrategy>(new OwnRetries(use_)));
      if (is_s3_ && !signs)
        options.insert(options.end(), {{"access_key", std::string()}, {"secret_key", std::string()}});
      const std::string start = is_s3_ ? "s3://" : signs ? "gs://" : "gs://anonymous@";
      const std::string region = address_ == name_ ? s3_region_by_proxy(name_) : "";
      const std::string query = region.empty() ? "" : "?region=" + arrow::util::UriEscape(region);
      auto made = arrow::fs::FileSystemFromUriAndOptions(start + address_ + query, options);
      if (is_s3_) shut_down_s3_at_exit();
      end_requests_at_exit();
      Client direct = granted(std::move(made));
      if (is_s3_ && use_ != BucketUse::Reading) {
        direct = with_s3_options(*direct, library, [&](arrow::fs::S3Options& own) { set_up_for_writing(own, use_); });
      }
      return std::make_shared<const Client>(is_s3_ ? with_proxy(direct, name_, library) : direct);
    });
  }

  /// Anonymous until the bucket refuses that, so that a public one never waits for a search for credentials.
  /// Nothing is written anonymously, but to an emulator.
  void request(const std::function<void(FileSystem&)>& work) override {
    with_retries([&] {
      for (bool signs = signs_ || starts_signed_;; signs = true) {
        try {
          work(client(signs));
          if (signs) signs_ = true;
          return;
        } catch (const Refusal& refusal) {
          const std::string& cause = refusal.status.message();
          const bool lacks_credentials = !signs_ && mentions(refusal.status, kNoGoogleCredentials);
          if (!lacks_credentials && !is_permanent(refusal.status)) throw TransientFailure(shortened(cause, 400));
          if (signs) throw error_for(refusal.status, lacks_credentials);
        }
      }
    });
  }

  Error error_for(const arrow::Status& status, bool lacks_credentials) const {
    // An upload to GCS needs nothing to exist but its bucket.
    const bool is_upload_to_nowhere =
        mentions(status, std::array{"NOT_FOUND"}) && mentions(status, std::array{"CreateResumableUpload"});
    if (mentions(status, kNoBucket) || is_upload_to_nowhere) {
      return {ErrorKind::Missing, "there is no bucket '{}'", name_};
    }
    const std::string cause =
        lacks_credentials ? "the bucket is not public, and no credentials work" : shortened(status.message(), 400);
    Error error(ErrorKind::Io, "{}", cause);
    if (use_ != BucketUse::Reading) {
      error.advise(fmt::format("Writing needs credentials that may list, read, write and delete there, from {}.",
                               is_s3_ ? "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
                                      : "GOOGLE_APPLICATION_CREDENTIALS, or gcloud auth application-default login"));
    }
    return error.advise(
        is_s3_ ? "A private bucket needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
               : "A private bucket needs GOOGLE_APPLICATION_CREDENTIALS, or gcloud auth application-default login.");
  }

  const bool is_s3_;
  const BucketUse use_;
  const std::string name_;
  /// Arrow's URI, from the bucket's name on.
  const std::string address_;
  const bool starts_signed_;
  const int64_t opened_ns_ = now_ns();
  std::atomic<bool> signs_ = false;
  /// Set once a listing has shown anything.
  std::atomic<bool> is_in_sight_ = false;
  /// Set on listing an object from the future: the server's clock runs ahead of ours.
  std::atomic<bool> clocks_disagree_ = false;
};

}  // namespace

std::shared_ptr<Store> open_bucket(const Url& url) { return std::make_shared<Bucket>(url, BucketUse::Reading); }

std::shared_ptr<BucketClient> connect_for_writing(const Url& url, bool is_patient) {
  return std::make_shared<Bucket>(url, is_patient ? BucketUse::PatientWriting : BucketUse::Writing);
}

}  // namespace robospool::remote
