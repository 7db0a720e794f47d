/* The answers of `why` as one screen of text: the first in full, a few more briefly, and the idle counted. */
#pragma once

#include "output/format/digest.h"
#include "output/format/printer.h"

void print_answers(struct printer *printer, struct told *told, const struct digest *digest);
