#include "audit_tree.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	put("run.sh", data, size);
	audit_tree();
	return 0;
}
