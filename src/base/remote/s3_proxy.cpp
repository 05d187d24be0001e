#include "base/remote/s3_proxy.h"

#include <algorithm>
#include <array>

#include <arpa/inet.h>
#include <arrow/filesystem/s3fs.h>
#include <arrow/util/uri.h>
#include <dlfcn.h>
#include <strings.h>

#include "base/arrow_status.h"
#include "base/error.h"
#include "base/remote/http.h"
#include "base/remote/requests.h"
#include "base/text.h"

namespace robospool::remote {
namespace {

/// As libcurl reads them, which takes no HTTP_PROXY in capitals. The AWS client cannot use a SOCKS proxy.
std::string proxy_setting(std::string_view scheme) {
  const std::string proxy = scheme == "http" ? setting({"http_proxy", "all_proxy", "ALL_PROXY"})
                                             : setting({"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"});
  if (proxy.empty() || proxy.starts_with("socks")) return {};
  return proxy.find("://") == std::string::npos ? "http://" + proxy : proxy;
}

/// `network` is an address, or a block such as 10.0.0.0/8.
bool is_in_network(const std::string& host, std::string_view network) {
  const std::vector<std::string_view> parts = split(network, '/');
  const int family = host.find(':') == std::string::npos ? AF_INET : AF_INET6;
  std::array<uint8_t, 16> address{};
  std::array<uint8_t, 16> start{};
  if (inet_pton(family, host.c_str(), address.data()) != 1) return false;
  if (inet_pton(family, std::string(parts.front()).c_str(), start.data()) != 1) return false;
  const int64_t bits = std::min<int64_t>(parse_integer(parts.back()).value_or(128), 128);
  for (int64_t bit = 0; bit < bits; ++bit) {
    if (((address[bit / 8] ^ start[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool is_in_domain(const std::string& host, std::string_view domain) {
  const std::string ending = fmt::format("{}{}", domain.starts_with('.') ? "" : ".", domain);
  const std::string name = "." + host;
  return name.size() >= ending.size() && strcasecmp(&name[name.size() - ending.size()], ending.c_str()) == 0;
}

bool is_exempt_from_proxy(const std::string& host) {
  const std::string entries = replaced(setting({"no_proxy", "NO_PROXY"}), " ", ",");
  return entries == "*" || std::ranges::any_of(split(entries, ','), [&](std::string_view entry) {
           return is_in_network(host, entry) || is_in_domain(host, entry);
         });
}

arrow::fs::S3ProxyOptions parse_proxy(const std::string& url) {
  arrow::util::Uri uri;
  // The text may hold a password.
  if (!uri.Parse(url).ok() || (uri.scheme() != "http" && uri.scheme() != "https")) {
    throw Error(ErrorKind::Usage, "the proxy that the environment names is not of the form http://HOST:PORT");
  }
  const int usual_port = uri.scheme() == "https" ? 443 : 1080;
  return {uri.scheme(), uri.host(), uri.port() < 0 ? usual_port : uri.port(), uri.username(), uri.password()};
}

/// The library is loaded at run time, so its functions are found by their linker's names.
template <typename Function>
Function* function_of(const std::string& library, const char* symbol) {
  void* const handle = dlopen(library.c_str(), RTLD_NOW | RTLD_NOLOAD);
  void* const found = handle == nullptr ? nullptr : dlsym(handle, symbol);
  if (found == nullptr)
    throw Error(ErrorKind::Unsupported, "this build of {} cannot be given a proxy, or write", library);
  return reinterpret_cast<Function*>(found);
}

arrow::fs::S3Options s3_options_of(const arrow::fs::FileSystem& client, const std::string& library) {
  using GetOptions = arrow::fs::S3Options(const arrow::fs::FileSystem*);
  return function_of<GetOptions>(library, "_ZNK5arrow2fs12S3FileSystem7optionsEv")(&client);
}

}  // namespace

std::string s3_region_by_proxy(const std::string& bucket) {
  if (proxy_setting("https").empty()) return {};
  // Even a refusal tells the region.
  const Response response = http_get(fmt::format("https://s3.amazonaws.com/{}?max-keys=0", bucket), {}, 1 << 16);
  if (response.status >= 500) throw TransientFailure(fmt::format("S3 answered {}", response.status));
  const std::string region = response.header("x-amz-bucket-region");
  return region.empty() ? setting({"AWS_REGION", "AWS_DEFAULT_REGION"}, "us-east-1") : region;
}

std::shared_ptr<arrow::fs::FileSystem> with_proxy(std::shared_ptr<arrow::fs::FileSystem> direct,
                                                  const std::string& bucket, const std::string& library) {
  if (proxy_setting("http").empty() && proxy_setting("https").empty()) return direct;
  const arrow::fs::S3Options options = s3_options_of(*direct, library);
  const std::string proxy = proxy_setting(options.scheme);
  const std::string host = options.endpoint_override.empty()
                               ? fmt::format("{}.s3.{}.amazonaws.com", bucket, options.region)
                               : ok(arrow::util::Uri::FromString("http://" + options.endpoint_override)).host();
  if (proxy.empty() || is_exempt_from_proxy(host)) return direct;
  return with_s3_options(*direct, library, [&](arrow::fs::S3Options& own) { own.proxy_options = parse_proxy(proxy); });
}

std::shared_ptr<arrow::fs::FileSystem> with_s3_options(const arrow::fs::FileSystem& client, const std::string& library,
                                                       const std::function<void(arrow::fs::S3Options&)>& change) {
  using Make =
      arrow::Result<std::shared_ptr<arrow::fs::S3FileSystem>>(const arrow::fs::S3Options&, const arrow::io::IOContext&);
  arrow::fs::S3Options options = s3_options_of(client, library);
  change(options);
  Make* const make = function_of<Make>(library, "_ZN5arrow2fs12S3FileSystem4MakeERKNS0_9S3OptionsERKNS_2io9IOContextE");
  return ok(make(options, client.io_context()));
}

}  // namespace robospool::remote
