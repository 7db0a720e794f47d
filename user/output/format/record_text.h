/* Formats records as text for a person at a terminal. */
#pragma once

#include "output/format/record.h"

struct text_style {
	bool colour;
	bool timestamps;
};

/* Whole lines, all of them printable. */
const char *record_to_text(struct arena *arena, const struct record *record, struct text_style style);
