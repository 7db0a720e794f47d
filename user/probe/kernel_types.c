#include "probe/kernel_types.h"

#include <bpf/btf.h>
#include <pthread.h>
#include <sys/mman.h>

#include "base/arena.h"

DEFINE_CLEANUP(struct btf *, btf__free)

struct excerpt {
	const struct btf *kernel;
	struct btf *btf;
	uint32_t *new_ids; /* by the kernel's id */
	bool failed;
};

/* Those in vmlinux.h, sorted. */
static const char *const wanted_names[] = {
#include "kernel_structs.h"
};

static struct kernel_types types;
static int result;

/* Copies a type with all that it holds by value. A pointer's target is left out: CO-RE never compares it. */
static uint32_t copy_type(struct excerpt *excerpt, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(excerpt->kernel, id);
	struct btf_type *copy;
	int new_id;

	if (!id || !type || excerpt->new_ids[id])
		return type ? excerpt->new_ids[id] : 0;
	new_id = btf__add_type(excerpt->btf, excerpt->kernel, type);
	if (new_id < 0) {
		excerpt->failed = true;
		return 0;
	}
	excerpt->new_ids[id] = new_id;
	/* Each addition moves the copies, so their references are set only once all have been made. */
	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++)
		copy_type(excerpt, btf_members(type)[i].type);
	if (btf_is_array(type)) {
		copy_type(excerpt, btf_array(type)->type);
		copy_type(excerpt, btf_array(type)->index_type);
	} else if (btf_is_mod(type) || btf_is_typedef(type)) {
		copy_type(excerpt, type->type);
	}

	copy = (struct btf_type *)btf__type_by_id(excerpt->btf, new_id);
	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++)
		btf_members(copy)[i].type = excerpt->new_ids[btf_members(type)[i].type];
	if (btf_is_array(type)) {
		btf_array(copy)->type = excerpt->new_ids[btf_array(type)->type];
		btf_array(copy)->index_type = excerpt->new_ids[btf_array(type)->index_type];
	} else if (btf_is_mod(type) || btf_is_typedef(type) || btf_is_ptr(type)) {
		copy->type = btf_is_ptr(type) ? 0 : excerpt->new_ids[type->type];
	}
	return new_id;
}

static void pick_types(struct excerpt *excerpt)
{
	uint32_t count = btf__type_cnt(excerpt->kernel);

	for (uint32_t id = 1; id < count; id++) {
		const struct btf_type *type = btf__type_by_id(excerpt->kernel, id);
		const char *name;

		if (!btf_is_struct(type) && (!btf_is_func(type) || types.task_iterator_id))
			continue;
		name = btf__name_by_offset(excerpt->kernel, type->name_off) ?: "";
		if (btf_is_func(type) && strcmp(name, "bpf_iter_task") == 0)
			types.task_iterator_id = (int)id;
		if (btf_is_struct(type) && bsearch(&name, wanted_names, ARRAY_SIZE(wanted_names),
		                                   sizeof(*wanted_names), compare_strings))
			copy_type(excerpt, id);
	}
}

/* libbpf takes only a path, so the file stays open for good. A limit on file sizes applies to it too. */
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

static int cut_out(void)
{
	cleanup(btf__freep) struct btf *btf = must(btf__new_empty());
	cleanup(btf__freep) struct btf *kernel = btf__load_vmlinux_btf();
	cleanup(freep) uint32_t *new_ids = NULL;
	struct excerpt excerpt;

	if (!kernel)
		return -errno;
	new_ids = must(calloc(btf__type_cnt(kernel), sizeof(*new_ids)));
	excerpt = (struct excerpt){kernel, btf, new_ids, false};
	pick_types(&excerpt);
	types.path = excerpt.failed ? NULL : save(btf);
	return 0;
}

static void read_once(void)
{
	result = cut_out();
}

int kernel_types_get(const struct kernel_types **ret)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_once);
	*ret = &types;
	return result;
}
