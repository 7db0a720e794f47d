#include "analyze/explain/post_mortem.h"

void post_mortem_adjust(struct verdict *verdict)
{
	verdict->is_of_core = true;
	vec_foreach(finding, &verdict->findings) {
		finding->unblock = "";
		finding->unblock_effect = NULL;
	}
	vec_foreach(answer, &verdict->answers)
		answer->unblock = answer->unblock_effect = NULL;
}
