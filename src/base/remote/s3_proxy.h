#pragma once

#include <functional>
#include <memory>
#include <string>

namespace arrow::fs {
class FileSystem;
struct S3Options;
}  // namespace arrow::fs

/// libcurl follows http_proxy, https_proxy, all_proxy and no_proxy by itself, for the Hub and for GCS. The AWS client
/// switches that off, and Arrow's URIs have no way to name a proxy.
namespace robospool::remote {

/// Arrow asks AWS for a bucket's region, but never through a proxy. This does where there is one, and is else empty.
/// Throws as http_get().
std::string s3_region_by_proxy(const std::string& bucket);

/// A client like `direct` that goes through the environment's proxy, or `direct` itself if none applies to its server.
/// `library` is Arrow's for S3, which must be loaded.
std::shared_ptr<arrow::fs::FileSystem> with_proxy(std::shared_ptr<arrow::fs::FileSystem> direct,
                                                  const std::string& bucket, const std::string& library);

/// A client like this one, with options that Arrow's URIs cannot give.
std::shared_ptr<arrow::fs::FileSystem> with_s3_options(const arrow::fs::FileSystem& client, const std::string& library,
                                                       const std::function<void(arrow::fs::S3Options&)>& change);

}  // namespace robospool::remote
