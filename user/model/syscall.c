#include "model/syscall.h"

#define AS_NAME(name) [SYSCALL_##name] = #name,
const char *const syscall_id_names[SYSCALL_IDS] = {[SYSCALL_UNKNOWN] = "unknown", SYSCALLS(AS_NAME)};
