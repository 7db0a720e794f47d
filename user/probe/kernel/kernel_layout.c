#include "probe/kernel/kernel_layout.h"

#include <bpf/btf.h>

#include "base/table.h"

DEFINE_CLEANUP(struct btf *, btf__free)

static const char *const module_files[] = {"/sys/kernel/btf/fuse", "/sys/kernel/btf/sunrpc"};

#define AS_ROW(id, owner, member, in_5_10) [AT_##id] = {owner, member, owner "." member, in_5_10},
static const struct row {
	const char *owner;
	const char *member;
	const char *name;
	int in_5_10;
} rows[KERNEL_FIELDS] = {KERNEL_FIELD_TABLE(AS_ROW)};

const char *kernel_field_name(enum kernel_field field)
{
	return rows[field].name;
}

/* The path ends at a '|' or with the text. Members of anonymous structs and unions count as the
 * type's own. */
static int offset_in(const struct btf *btf, const struct btf_type *type, const char *path)
{
	size_t length = strcspn(path, ".|");

	for (int i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;
		const char *name = btf__name_by_offset(btf, member->name_off);
		const struct btf_type *inner = btf__type_by_id(btf, btf__resolve_type(btf, member->type));
		int offset = -1;

		if (!*name)
			offset = offset_in(btf, inner, path);
		else if (strlen(name) == length && !strncmp(name, path, length))
			offset = path[length] == '.' ? offset_in(btf, inner, path + length + 1) : 0;
		if (offset >= 0)
			return offset + (int)btf_member_bit_offset(type, i) / 8;
	}
	return -1;
}

static int offset_of(const struct btf *btf, const struct btf_type *type, const char *spellings)
{
	const char *other = strchr(spellings, '|');
	int offset = *spellings ? offset_in(btf, type, spellings) : (int)type->size;

	return offset < 0 && other ? offset_of(btf, type, other + 1) : offset;
}

static void take_offsets(struct kernel_layout *layout, const struct btf *btf)
{
	uint32_t first = btf__base_btf(btf) ? btf__type_cnt(btf__base_btf(btf)) : 1;
	cleanup(arena_free) struct arena arena = {};
	struct table types = {};

	for (size_t i = 0; i < KERNEL_FIELDS; i++)
		table_set_string(&arena, &types, rows[i].owner, &types);
	for (uint32_t id = first; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		const char *name = btf_is_struct(type) ? btf__name_by_offset(btf, type->name_off) : NULL;

		/* A driver's struct can have the same name, and comes later. */
		if (table_get_string(&types, name) == &types)
			table_set_string(&arena, &types, name, (void *)type);
	}
	for (size_t i = 0; i < KERNEL_FIELDS; i++) {
		const void *type = table_get_string(&types, rows[i].owner);

		if (type != &types)
			layout->offsets[i] = offset_of(btf, type, rows[i].member);
	}
}

static int read_layout(struct kernel_layout *layout, unsigned modules)
{
	cleanup(btf__freep) struct btf *kernel = btf__parse_raw("/sys/kernel/btf/vmlinux");

	if (!kernel)
		return -errno;
	for (size_t i = 0; i < KERNEL_FIELDS; i++)
		layout->offsets[i] = rows[i].in_5_10;
	take_offsets(layout, kernel);
	for (size_t i = 0; i < ARRAY_SIZE(module_files); i++) {
		cleanup(btf__freep) struct btf *module =
			modules & 1U << i ? btf__parse_raw_split(module_files[i], kernel) : NULL;

		if (module)
			take_offsets(layout, module);
	}
	layout->is_read = true;
	layout->modules = modules;
	return 0;
}

int kernel_layout_update(struct kernel_layout *layout)
{
	unsigned modules = layout->modules;

	for (size_t i = 0; i < ARRAY_SIZE(module_files); i++)
		if (access(module_files[i], R_OK) == 0)
			modules |= 1U << i;
	return layout->is_read && modules == layout->modules ? 0 : read_layout(layout, modules);
}
