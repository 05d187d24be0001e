#include "base/remote/http.h"

#include <algorithm>
#include <cctype>
#include <memory>
#include <mutex>

#include <curl/curl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/remote/per_process.h"
#include "base/remote/requests.h"
#include "base/text.h"
#include "base/version.h"

namespace robospool::remote {
namespace {

constexpr long kSilentSeconds = 20;

template <typename T, auto release>
using Owned = std::unique_ptr<T, decltype([](T* pointer) { release(pointer); })>;
using Handle = Owned<CURL, curl_easy_cleanup>;
using ParsedUrl = Owned<CURLU, curl_url_cleanup>;

/// Handles not in use, each with its open connections.
class IdleHandles {
 public:
  IdleHandles() {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    end_requests_at_exit();
  }

  Handle take() {
    const std::lock_guard lock(mutex_);
    if (handles_.empty()) return Handle(curl_easy_init());
    Handle handle = std::move(handles_.back());
    handles_.pop_back();
    return handle;
  }

  void put_back(Handle handle) {
    curl_easy_reset(handle.get());
    const std::lock_guard lock(mutex_);
    handles_.push_back(std::move(handle));
  }

 private:
  std::mutex mutex_;
  std::vector<Handle> handles_;
};

struct Transfer {
  Response response;
  size_t most_bytes;

  static size_t take_header(const char* data, size_t /*one*/, size_t size, Transfer* self) {
    const std::string_view line(data, size);
    const size_t colon = line.find(':');
    if (colon == std::string_view::npos) return size;
    std::string name(line.substr(0, colon));
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    const std::string& value = self->response.headers[name] = trimmed(line.substr(colon + 1));
    if (name == "content-length") {
      self->response.body.reserve(std::min<size_t>(parse_integer(value).value_or(0), self->most_bytes));
    }
    return size;
  }

  static size_t take_body(const char* data, size_t /*one*/, size_t size, Transfer* self) {
    self->response.is_cut = self->response.body.size() + size > self->most_bytes;
    if (self->response.is_cut) return 0;
    self->response.body.append(data, size);
    return size;
  }
};

bool is_permanent(CURLcode code) {
  return code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_URL_MALFORMAT || code == CURLE_PEER_FAILED_VERIFICATION ||
         code == CURLE_SSL_CACERT_BADFILE;
}

void point_at(const ParsedUrl& parsed, const std::string& link) {
  if (curl_url_set(parsed.get(), CURLUPART_URL, link.c_str(), 0) != CURLUE_OK) {
    throw Error(ErrorKind::Io, "the endpoint, or a link that it sent, is not a URL with http:// or https://");
  }
}

std::string part_of(const ParsedUrl& parsed, CURLUPart part, unsigned flags = 0) {
  char* text = nullptr;
  curl_url_get(parsed.get(), part, &text, flags);
  const Owned<char, curl_free> owner(text);
  return text == nullptr ? "" : text;
}

}  // namespace

std::string Response::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

Response http_get(const std::string& url, const std::vector<std::string>& headers, int64_t most_bytes) {
  Owned<curl_slist, curl_slist_free_all> lines;
  for (const std::string& header : headers) lines.reset(curl_slist_append(lines.release(), header.c_str()));
  Transfer transfer{.most_bytes = static_cast<size_t>(most_bytes)};
  Handle handle = per_process<IdleHandles>().take();
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(handle.get(), option, value); };
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_HTTPHEADER, lines.get());
  set(CURLOPT_USERAGENT, fmt::format("robospool/{}", version()).c_str());
  if (const std::string file = certificate_file(); !file.empty()) set(CURLOPT_CAINFO, file.c_str());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, kSilentSeconds);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, kSilentSeconds);
  set(CURLOPT_BUFFERSIZE, 512L << 10);
  set(CURLOPT_HEADERFUNCTION, &Transfer::take_header);
  set(CURLOPT_HEADERDATA, &transfer);
  set(CURLOPT_WRITEFUNCTION, &Transfer::take_body);
  set(CURLOPT_WRITEDATA, &transfer);

  const CURLcode code = curl_easy_perform(handle.get());
  long status = 0;
  curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &status);
  transfer.response.status = static_cast<int>(status);
  per_process<IdleHandles>().put_back(std::move(handle));
  if (code == CURLE_OK || transfer.response.is_cut) return std::move(transfer.response);
  const std::string cause = fmt::format("{}: {}", origin_of(url), curl_easy_strerror(code));
  if (is_permanent(code)) throw Error(ErrorKind::Io, "{}", cause);
  throw TransientFailure(cause);
}

std::string resolve_link(const std::string& base, const std::string& link) {
  const ParsedUrl parsed(curl_url());
  point_at(parsed, base);
  point_at(parsed, link);
  return part_of(parsed, CURLUPART_URL);
}

std::string origin_of(const std::string& url) {
  const ParsedUrl parsed(curl_url());
  point_at(parsed, url);
  return fmt::format("{}://{}:{}", part_of(parsed, CURLUPART_SCHEME), part_of(parsed, CURLUPART_HOST),
                     part_of(parsed, CURLUPART_PORT, CURLU_DEFAULT_PORT));
}

std::string certificate_file() {
  if (std::string named = setting({"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}); !named.empty())
    return named;
  if (const char* built_in = curl_version_info(CURLVERSION_NOW)->cainfo) return built_in;
  // The wheel's libcurl runs on any distribution, so it knows of none. These are Debian's, Red Hat's two and SUSE's.
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                           "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (access(file, R_OK) == 0) return file;
  }
  return {};
}

}  // namespace robospool::remote
