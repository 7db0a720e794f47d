#include "runtime/cpython/line_table.h"

enum {
	NO_LINE = -128, /* in 3.10 */
	/* From 3.11. A number has six bits in each byte, and the seventh says that more follow. */
	STARTS_ENTRY = 0x80,
	MORE = 0x40,
	FORM_SAME_LINE = 10, /* the next two forms add one line and two */
	FORM_NO_COLUMNS = 13,
	FORM_LONG = 14
};

/* Pairs of bytes: a length of code, and a number of lines. 3.10 adds those before the code, and earlier
 * versions after it. */
static int64_t lines_by_pairs(int minor, const struct python_code *code, int64_t position)
{
	int64_t end = 0, lines = 0;

	for (size_t i = 0; i + 1 < code->lines_size; i += 2) {
		int delta = code->lines[i + 1] - (code->lines[i + 1] > INT8_MAX ? 256 : 0);

		end += code->lines[i];
		if (minor < 10 && end > position)
			break;
		lines += minor == 10 && delta == NO_LINE ? 0 : delta;
		if (minor == 10 && end > 2 * position)
			break;
	}
	return lines;
}

static int64_t signed_number_at(const struct python_code *code, size_t at)
{
	uint32_t number = 0;

	for (int shift = 0; shift < 30 && at < code->lines_size; shift += 6) {
		number |= (uint32_t)(code->lines[at] % MORE) << shift;
		if (!(code->lines[at++] & MORE))
			break;
	}
	return number % 2 ? -(int64_t)(number / 2) : number / 2;
}

static int64_t lines_by_locations(const struct python_code *code, int64_t position)
{
	int64_t end = 0, lines = 0;

	for (size_t i = 0; i < code->lines_size && end <= position; i++) {
		int form = code->lines[i] >> 3 & 0xf;

		if (!(code->lines[i] & STARTS_ENTRY))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			lines += signed_number_at(code, i + 1);
		else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
			lines += form - FORM_SAME_LINE;
		end += (code->lines[i] & 7) + 1;
	}
	return lines;
}

int python_line_at(int minor, const struct python_code *code, int64_t position)
{
	int64_t line = code->first_line + (minor <= 10 ? lines_by_pairs(minor, code, position)
	                                               : lines_by_locations(code, position));

	return line > 0 && line <= INT32_MAX ? (int)line : 0;
}

/* Each entry is four numbers: a start, a length, the handler, and twice the depth plus a flag. */
int python_kept_slots_at(const struct python_code *code, int64_t position)
{
	uint32_t entry[4] = {};
	size_t field = 0;

	for (size_t i = 0; i < code->handlers_size; i++) {
		entry[field] = entry[field] << 6 | code->handlers[i] % MORE;
		if (code->handlers[i] & MORE || ++field < ARRAY_SIZE(entry))
			continue;
		if (position >= entry[0] && position - entry[0] < entry[1])
			return (int)(entry[3] / 2);
		memset(entry, 0, sizeof(entry));
		field = 0;
	}
	return 0;
}
