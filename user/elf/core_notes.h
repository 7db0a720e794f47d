/* The notes of a core file: its threads, its process, its signal and its mapped files. */
#pragma once

#include "elf/core_file.h"

/* Reads as many as are sound, and records in the core what is not. */
void core_notes_read(struct core_file *core, uint64_t offset, uint64_t size);
