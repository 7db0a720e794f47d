/* An *examination* is a scan whose verdict is final, so it is repeated if it was unlucky or came too soon. */
#pragma once

#include "engine/scan/scanner.h"

/* The scan must have been begun. */
struct conclusion examine(struct scanner *scanner);
