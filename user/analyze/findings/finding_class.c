#include "analyze/findings/finding_class.h"

#define AS_CLASS(id, name, label, about, timing, class) [KIND_##id] = &(class),
const struct finding_class *const finding_classes[FINDING_KINDS] = {FINDING_KIND_TABLE(AS_CLASS)};
