/* Draws a diagram as SVG: the cause as a ring, with its victims on either side. */
#pragma once

#include "output/format/diagram.h"
#include "output/format/markup.h"

/* Arrows carry the numbers of their links in the chain. The page's style sheet gives the colours. */
void diagram_to_svg(struct markup *out, const struct diagram *diagram);
