#pragma once

#include "model/writer.h"

namespace robospool::hf {

/// Writes what `datasets.load_from_disk` opens as a DatasetDict.
std::unique_ptr<Writer> make_disk_writer(const WriteSpec& spec);
/// Writes Parquet files and a README, as a Hub repository has them and `datasets.load_dataset` opens them.
std::unique_ptr<Writer> make_hub_writer(const WriteSpec& spec);
/// What both give for WriteSpec::existing. Throws, with the cause, for a dataset that cannot take more rows.
std::unique_ptr<Writer> make_appender(const WriteSpec& spec);

}  // namespace robospool::hf
