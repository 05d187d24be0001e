#pragma once

#include <string>

#include "base/json.h"
#include "jobs/publish/card.h"
#include "model/format.h"

/// What the Python package, which pushes to the Hub through huggingface_hub, needs to know of datasets.
namespace robospool {

/// Makes no request. It gives the "repository" that `url` names, the dataset's "root", "format", "version" and
/// "splits", its "files" and "unlisted" as in FilesToPush, and the name of the "record" of an unfinished push.
Json describe_hub_push(const Path& source, const std::string& url, const ReadOptions& reading);

/// `url` names a commit, or is empty for a repository that is yet to be made. It gives the "card" to publish, the
/// "own" files of the dataset that is there, present or not, and the text of the "record", if there is one.
Json compare_with_hub(const Path& source, const std::string& url, const FormatCard& format, Findings& findings);

}  // namespace robospool
