/* What to say of a hang on a language's own lock. */
#pragma once

#include "analyze/explain/finding_builder.h"

/* Replaces the fix that the finding's class has given, where the language has a better one, and adds notes on
 * how the holders are known. */
void language_advise(struct analysis *analysis, struct finding_builder *builder);
