/* Decides which findings are worth ending a command for. */
#pragma once

#include "model/snapshot.h"

/* Whether something is blocked, and no timeout of its own will end that. */
bool is_lasting_hang(const struct snapshot *snapshot, const struct finding *finding);
