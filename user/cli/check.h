/* What `check`, `why` and `run` share. */
#pragma once

#include "cli/options.h"
#include "engine/scan/scanner.h"

/* Finishes the scan that has been begun, saves its evidence and reports it. Returns `check`'s exit status. */
int check_and_report(const struct options *options, struct scanner *scanner, struct reporter *reporter);
