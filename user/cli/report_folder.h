/* `report DIR`, which lists the evidence files of a folder by the time at which they were saved. */
#pragma once

#include "cli/options.h"

/* Returns the exit status. */
int report_folder(const struct options *options);
