#include "schema/field.h"

#include <limits.h>

any_vec field_values(const struct field *field, const void *owner)
{
	any_vec values = {(char *)owner + field->offset, 1, 1};

	if (field->applies && !field->applies(owner))
		return (any_vec){};
	if (field->is_list)
		memcpy(&values, (const char *)owner + field->offset, sizeof(values));
	return values;
}

int64_t field_least(const struct field *field)
{
	return field->is_signed ? -field_most(field) - 1 : 0;
}

int64_t field_most(const struct field *field)
{
	if (field->most)
		return field->most;
	return field->type == FIELD_INT ? INT_MAX : field->type == FIELD_WORD ? UINT32_MAX : LONGEST_TIME;
}
