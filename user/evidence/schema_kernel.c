/* The schemas of what threads wait for inside the kernel. */
#include "evidence/schema.h"
#include "schema/rows.h"

static const char *const kernel_wait_kind_names[KERNEL_WAIT_KINDS] = {
	[KERNEL_WAIT_OTHER] = "other",         [KERNEL_WAIT_LOCK] = "lock",
	[KERNEL_WAIT_FREEZE] = "freeze",       [KERNEL_WAIT_VFORK] = "vfork",
	[KERNEL_WAIT_USERFAULT] = "userfault", [KERNEL_WAIT_CORE_PIPE] = "core-pipe",
	[KERNEL_WAIT_SIBLING] = "sibling",     [KERNEL_WAIT_NAMESPACE_EXIT] = "namespace-exit",
};

static const char *const resource_kind_names[RESOURCE_KINDS] = {
	[RESOURCE_FILESYSTEM] = "filesystem",
	[RESOURCE_FUSE] = "fuse",
	[RESOURCE_NFS] = "nfs",
	[RESOURCE_DEVICE] = "device",
	[RESOURCE_IO_LIMIT] = "io-limit",
	[RESOURCE_MEMORY_LIMIT] = "memory-limit",
};

#define OWNER struct progress
static const struct field progress_fields[] = {
	PLAIN(watched_since), PLAIN(watched_until), PLAIN(changed_at), {}};
#undef OWNER

#define OWNER struct actor
static const struct field actor_fields[] = {PLAIN(pid), PLAIN(tid), {}};
#undef OWNER

#define OWNER struct kernel_wait
static const struct field kernel_wait_fields[] = {
	ENUM(kind, kernel_wait_kind_names),
	PLAIN(lock),
	PLAIN(object, MAY_NAME_HOST),
	PLAIN(request),
	PLAIN(is_taken),
	STRUCT(taken, progress_fields),
	STRUCTS(actors, actor_fields),
	PLAIN(actors_are_guessed),
	PLAINS(resources),
	PLAIN(resources_are_guessed),
	PLAIN(began),
	PLAIN(cgroup, MAY_NAME_HOST),
	PLAIN(missing),
	STRUCT(runs, progress_fields),
	{},
};
#undef OWNER

#define OWNER struct resource
const struct field resource_fields[] = {
	ENUM(kind, resource_kind_names),
	PLAIN(device),
	PLAIN(name, REQUIRED, MAY_NAME_HOST),
	PLAIN(type),
	PLAIN(source, MAY_NAME_HOST),
	PLAIN(address),
	PLAIN(is_unmounted),
	PLAIN(mounted_in),
	PLAIN(is_halted),
	PLAIN(reads),
	PLAIN(writes),
	PLAIN(is_awaited),
	PLAINS(below),
	PLAINS(servers),
	PLAIN(exceeded_since),
	STRUCT(progress, progress_fields),
	STRUCT(transfer, progress_fields),
	{},
};
#undef OWNER

#define OWNER struct kernel_view
const struct field kernel_view_fields[] = {
	STRUCTS(waits, kernel_wait_fields),
	STRUCTS(resources, resource_fields),
	{},
};
#undef OWNER
