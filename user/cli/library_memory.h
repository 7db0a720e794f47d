/* Libraries that run out of memory end the program as our own code does: see out_of_memory(). */
#pragma once

void library_memory_guard(void);
