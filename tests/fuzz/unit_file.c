#include "audit_tree.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	put("c@.service", data, size);
	put("c@.timer", data, size);
	audit_tree();
	return 0;
}
