#include "formats/rlds/format.h"

#include "formats/rlds/check/examine.h"
#include "formats/rlds/metadata.h"
#include "formats/rlds/reader.h"
#include "formats/rlds/undeclared_keys.h"
#include "formats/rlds/write/writer.h"

namespace robospool::rlds {

Format format() {
  const std::string name(kFormatName);
  return {
      .name = name,
      .recognise = recognise,
      .describe = describe,
      .open = open,
      .targets = {{.name = name, .format = name, .supported_codings = supported_codings, .make_writer = make_writer}},
      .examine = examine,
      .files = files,
      .options = {undeclared_keys_option(),
                  {FormatOption::Use::Writing, kNameFlag, "NAME",
                   "The name by which tfds.builder finds an RLDS dataset"}},
      .made_up_features = {"is_first", "is_last"}};
}

}  // namespace robospool::rlds
