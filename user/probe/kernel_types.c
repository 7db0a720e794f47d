#include "probe/kernel_types.h"

#include <bpf/btf.h>
#include <sys/mman.h>

#include "base/table.h"
#include "probe/kernel_btf.h"

DEFINE_CLEANUP(struct btf *, btf__free)

struct excerpt {
	const struct kernel_btf *kernel;
	struct btf *btf;
	struct arena *arena;
	struct table new_ids; /* by the kernel's id */
	bool failed;
};

/* The names of the structs in vmlinux.h, sorted. */
static const char *const wanted_names[] = {
#include "kernel_structs.h"
};

static int copy_type(struct excerpt *excerpt, uint32_t id);

static int add_composite(struct excerpt *excerpt, const struct btf_type *type, const char *name)
{
	const struct btf_member *members = btf_members(type);
	int id;

	/* Fields have to be added right after their struct, so their types go first. */
	for (int i = 0; i < btf_vlen(type); i++)
		copy_type(excerpt, members[i].type);
	id = (btf_is_union(type) ? btf__add_union : btf__add_struct)(excerpt->btf, name, type->size);
	for (int i = 0; i < btf_vlen(type); i++)
		excerpt->failed |=
			btf__add_field(excerpt->btf, excerpt->kernel->names + members[i].name_off,
		                       copy_type(excerpt, members[i].type), btf_member_bit_offset(type, i),
		                       btf_member_bitfield_size(type, i)) < 0;
	return id;
}

/* CO-RE never compares a pointer's target, an enum's values, qualifiers or typedefs, so they are left out. */
static int add_type(struct excerpt *excerpt, const struct btf_type *type)
{
	const char *name = excerpt->kernel->names + type->name_off;

	if (btf_is_composite(type))
		return add_composite(excerpt, type, name);
	if (btf_is_array(type))
		return btf__add_array(excerpt->btf, copy_type(excerpt, btf_array(type)->index_type),
		                      copy_type(excerpt, btf_array(type)->type), btf_array(type)->nelems);
	if (btf_is_int(type))
		return btf__add_int(excerpt->btf, name, type->size, btf_int_encoding(type));
	if (btf_is_any_enum(type))
		return btf__add_enum(excerpt->btf, name, type->size);
	if (btf_is_ptr(type))
		return btf__add_ptr(excerpt->btf, 0);
	return btf_is_mod(type) || btf_is_typedef(type) ? copy_type(excerpt, type->type) : -EINVAL;
}

/* Copies a type with all that it holds by value. */
static int copy_type(struct excerpt *excerpt, uint32_t id)
{
	int new_id = (int)(intptr_t)table_get_number(&excerpt->new_ids, id);

	if (!id || new_id)
		return new_id;
	new_id = add_type(excerpt, kernel_btf_type(excerpt->kernel, id));
	excerpt->failed |= new_id < 0;
	table_set_number(excerpt->arena, &excerpt->new_ids, id, (void *)(intptr_t)new_id);
	return new_id;
}

static void pick_types(struct excerpt *excerpt)
{
	for (uint32_t id = 1; id < excerpt->kernel->count; id++) {
		const struct btf_type *type = kernel_btf_type(excerpt->kernel, id);
		const char *name = excerpt->kernel->names + type->name_off;

		if (btf_is_struct(type) && bsearch(&name, wanted_names, ARRAY_SIZE(wanted_names),
		                                   sizeof(*wanted_names), compare_strings))
			copy_type(excerpt, id);
	}
}

/* BTF stores each name once, so find the string first and then compare offsets. */
static int find_task_iterator(const struct kernel_btf *kernel)
{
	static const char wanted[] = "\0bpf_iter_task";
	const char *found = memmem(kernel->names, kernel->names_size, wanted, sizeof(wanted));

	for (uint32_t id = 1; found && id < kernel->count; id++) {
		const struct btf_type *type = kernel_btf_type(kernel, id);

		if (btf_is_func(type) && kernel->names + type->name_off == found + 1)
			return (int)id;
	}
	return 0;
}

/* Saves the types in a memfd, since libbpf takes only a path. Returns NULL on failure: RLIMIT_FSIZE
 * applies to a memfd too. */
static const char *save(struct btf *btf)
{
	static char path[32];
	uint32_t size;
	const void *bytes = must((void *)btf__raw_data(btf, &size));
	int fd = memfd_create("kernel-types", MFD_CLOEXEC);

	if (fd < 0 || write(fd, bytes, size) != size) {
		closep(&fd);
		return NULL;
	}
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

int kernel_types_read(struct kernel_types *ret)
{
	cleanup(btf__freep) struct btf *btf = must(btf__new_empty());
	cleanup(kernel_btf_close) struct kernel_btf kernel = {};
	cleanup(arena_free) struct arena arena = {};
	struct excerpt excerpt = {&kernel, btf, .arena = &arena};
	int r = kernel_btf_open(&kernel);

	if (r < 0)
		return r;
	pick_types(&excerpt);
	ret->task_iterator_id = find_task_iterator(&kernel);
	ret->path = excerpt.failed ? NULL : save(btf);
	return 0;
}
