/* Finds the layout of systemd's Job and Unit in a stripped binary: the tables that publish their fields as
 * D-Bus properties hold each field's offset. */
#pragma once

#include "elf/elf_file.h"
#include "systemd_record.h"

/* Fails with -ENOENT unless both tables are there and make sense, and with -EFBIG for too much data. */
int systemd_layout_find(struct elf_file *file, struct systemd_layout *ret);
