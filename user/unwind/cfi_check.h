/* libdw trusts call frame information: six bytes of it can make libdw fill gigabytes. */
#pragma once

#include "elf/sections.h"

/* Whether libdw can run all of this .eh_frame in little time and memory. Hides an index
 * that leads elsewhere. */
bool screen_call_frames(Elf *elf, Elf_Scn *section);
