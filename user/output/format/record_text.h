/* Formats records as text for a person at a terminal. */
#pragma once

#include "output/format/printer.h"
#include "output/format/record.h"

/* Whole lines, all of them printable. */
const char *record_to_text(struct arena *arena, const struct record *record, struct text_style style);
