/* Turns one evidence file into *rows*, the lines that `report DIR` lists for it. */
#pragma once

#include "cli/options.h"
#include "output/state/accept.h"

struct evidence_row {
	nsec_t saved; /* by the wall clock */
	bool is_finding;
	bool accepted;
	bool blind; /* the scan had a gap in which a hang could hide */
	enum certainty certainty;
	const char *line;
};

/* Hands each row to `take_row`, which must copy its line. A file without a finding has one row too. Logs why
 * on failure. It forks, so no other thread may be running. */
int evidence_rows_read(const char *path, const struct options *options, const struct accept_list *accepted,
                       void (*take_row)(void *context, struct evidence_row row), void *context);
