#pragma once

#include <memory>
#include <string_view>

#include "base/path.h"
#include "base/remote/store.h"

namespace robospool::remote {

/// A Path for a URL, on a read-only file system whose keys are whole URLs. It makes no request yet. It and the paths
/// made from it see each folder as it was when they first looked.
Path path_of(std::string_view url);

/// While the result lives, path_of() takes what lies below `url` from `store`, with one listing for all. It suits like
/// folders that are read in order: with a file, those of its name in the next folders are fetched.
std::shared_ptr<const void> mount(const Url& url, std::shared_ptr<Store> store);

}  // namespace robospool::remote
