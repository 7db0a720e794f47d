/* The formats that render a whole verdict as one document: DOT and HTML. */
#pragma once

#include "output/format/record.h"
#include "output/state/ledger.h"

struct document {
	const struct origin *origin;
	const struct ledger *ledger;
	const gap_vec *gaps;
	const struct tally *tally;
};

/* For Graphviz. */
const char *document_to_dot(struct arena *arena, const struct document *document);
/* One page that needs no network and no script. */
const char *document_to_html(struct arena *arena, const struct document *document);
