#include "analyze/findings/finding_class.h"

const struct finding_class stopped_holder_class = {.has_recovered = hang_has_recovered};
const struct finding_class leaked_descriptor_class = {.has_recovered = hang_has_recovered};
const struct finding_class peer_stalled_class = {.has_recovered = hang_has_recovered};
const struct finding_class unanswered_prompt_class = {.has_recovered = hang_has_recovered};
