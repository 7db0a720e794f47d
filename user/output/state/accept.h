/* The --accept file: the sites or fingerprints of known findings, which set no exit status and raise no
 * alert. */
#pragma once

#include "base/table.h"
#include "model/finding.h"

enum {
	ACCEPT_FILE_LIMIT = 1 << 20
};

/* A zeroed struct is an empty list. */
struct accept_list {
	struct arena arena;
	struct table expiries; /* digest -> its expiry in wall-clock seconds, as int64_t */
};

/* Both leave the list as it was on failure, and return a message that names the file and the line. NULL
 * means success. */
const char *accept_load(struct accept_list *list, const char *path, struct arena *arena);
const char *accept_parse(struct accept_list *list, const char *path, const char *content, size_t size,
                         struct arena *arena);
bool accept_covers(const struct accept_list *list, const char *fingerprint, nsec_t wall);
/* By its site or by its fingerprint. */
bool accept_covers_finding(const struct accept_list *list, const struct finding *finding, nsec_t wall);
