/* A scan of a core file. It takes one look, and reads only the facts that memory holds. */
#pragma once

#include "engine/scan/scanner.h"
#include "target/core/core.h"

/* In place of scanner_open(). The core must outlive the scanner. */
void core_scan_open(struct scanner *scanner, const struct settings *settings, struct core *core);
/* In place of examine(). */
struct conclusion core_scan_conclude(struct scanner *scanner, struct core *core);
