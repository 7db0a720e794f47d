/* What `check`, `why` and `run` share. */
#pragma once

#include "cli/options.h"
#include "engine/scan/scanner.h"

/* Finishes the scan that has been begun, and saves its evidence. Fails, and logs why, only if that is not
 * saved. */
int check_examine(const struct options *options, struct scanner *scanner, struct conclusion *ret);
/* Reports the conclusion and frees it. Returns the exit status of `check`. */
int check_report(struct reporter *reporter, const struct scanner *scanner, struct conclusion *conclusion);
