/* The ledger on disk, so that a restart keeps each open finding's id, `since` and timeline. */
#pragma once

#include "output/state/ledger.h"

enum {
	STATE_FILE_LIMIT = 16 << 20
};

/* Both add the findings of this boot to an empty ledger, and set the origin's wall_offset to the one that
 * they were reported with. A missing file is not an error, nor is one from another boot. A corrupt one gives
 * -EBADMSG and adds nothing; state_load() renames it to PATH.corrupt. */
int state_load(struct ledger *ledger, const char *path, struct origin *origin);
int state_parse(struct ledger *ledger, const char *content, size_t size, struct origin *origin);
/* The file's content, from malloc(); NULL if it would be over the limit. */
char *state_encode(const struct ledger *ledger, const struct origin *origin);
