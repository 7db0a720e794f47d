/* The formats that render a whole verdict as one document: DOT and HTML. */
#pragma once

#include "output/format/digest.h"
#include "output/format/record.h"
#include "output/state/ledger.h"

enum {
	MOST_DRAWN_ANSWERS = 20 /* the rest take a line each */
};

struct document {
	const struct origin *origin;
	const struct ledger *ledger;
	const gap_vec *gaps;
	const struct tally *tally;
	const struct digest *digest; /* NULL unless a person asked why */
};

/* For Graphviz. */
const char *document_to_dot(struct arena *arena, const struct document *document);
/* One page that needs no network and no script. */
const char *document_to_html(struct arena *arena, const struct document *document);
