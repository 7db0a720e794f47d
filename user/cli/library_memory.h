/* Makes running out of memory inside a library end the program as it does in our own code:
 * see out_of_memory(). */
#pragma once

void library_memory_guard(void);
