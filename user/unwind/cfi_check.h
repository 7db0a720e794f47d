/* Validates untrusted call frame information before libdw runs it: six bytes of it can make
 * libdw fill gigabytes. */
#pragma once

#include "elf/sections.h"

/* Whether libdw can run all of this .eh_frame in little time and memory. Also hides from libdw an
 * .eh_frame_hdr that points at anything but the entries that were checked. */
bool screen_call_frames(Elf *elf, Elf_Scn *section);
