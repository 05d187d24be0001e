#pragma once

#include "base/path.h"
