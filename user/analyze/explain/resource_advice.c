#include "analyze/explain/resource_advice.h"

#include <sys/sysmacros.h>

#include "base/text.h"

/* A path that leads to the mount from the host's namespace. */
static const char *path_of(struct arena *arena, const struct resource *mount)
{
	return text_shell_word(arena, mount->mounted_in ? arena_printf(arena, "/proc/%d/root%s",
	                                                               mount->mounted_in, mount->name)
	                                                : mount->name);
}

static struct remedy thaw(struct arena *arena, const struct resource *mount)
{
	const char *fix =
		"have whatever freezes it, such as a snapshot's hook, thaw it on every path and after a "
		"timeout";

	if (mount->is_unmounted)
		return (struct remedy){.effect = "mount it again, and thaw it there with `fsfreeze -u`", fix};
	return (struct remedy){arena_printf(arena, "fsfreeze -u %s", path_of(arena, mount)),
	                       "thaws it; a snapshot that is still being taken may then not be consistent",
	                       fix};
}

static struct remedy abort_connection(struct arena *arena, const struct resource *mount)
{
	return (struct remedy){
		arena_printf(arena, "echo 1 > /sys/fs/fuse/connections/%u/abort",
	                     device_to_kernel(mount->device)),
		"fails every request to the mount, and loses what was not written; then mount it anew",
		"have the server answer every request, with an error once its own calls time out"};
}

/* An unmount works only in the mount's own namespace. */
static const char *force_unmount(struct arena *arena, const struct resource *mount)
{
	return arena_printf(arena, "umount -f -l -i -c %s%s",
	                    mount->mounted_in ? arena_printf(arena, "-N %d ", mount->mounted_in) : "",
	                    text_shell_word(arena, mount->name));
}

static struct remedy give_up_server(struct analysis *analysis, const struct resource *mount)
{
	struct arena *arena = analysis->arena;
	const char *server = mount->address ?: "its server";
	string_vec commands = {};

	vec_foreach(other, &analysis->snapshot->kernel.resources)
		if (other->kind == RESOURCE_NFS && !other->is_unmounted &&
		    (other == mount || (mount->address && text_is(other->address, mount->address))))
			vec_push(arena, &commands, force_unmount(arena, other));
	return (struct remedy){
		commands.count ? text_join(arena, &commands, "; ") : NULL,
		commands.count
			? arena_printf(
				  arena,
				  "fails the waiting calls and detaches the mount, and loses what was not "
				  "written; to lose nothing, bring %s back instead",
				  server)
			: arena_printf(arena, "bring %s back, or end the waiters with SIGKILL", server),
		"restore the server or the way to it; where an error is better than a wait, mount with "
		"`soft`"};
}

/* sysfs goes on naming the client that set the device up after that has exited. */
static struct remedy disconnect_nbd(struct analysis *analysis, const struct resource *device)
{
	const struct process *client =
		device->servers.count ? analysis_process(analysis, *device->servers.items) : NULL;
	const char *effect = "disconnects the device and fails its requests, and loses what was not written; "
			     "to lose nothing, make its server answer instead",
		   *fix = "give the device a timeout, as with nbd-client -t";

	for (size_t i = 0; client && i < client->threads.count; i++)
		if (client->threads.items[i].wait.call == SYSCALL_ioctl)
			return (struct remedy){arena_printf(analysis->arena, "kill -KILL %d", client->pid),
			                       effect, fix};
	return (struct remedy){
		arena_printf(analysis->arena, "nbd-client -d %s",
	                     text_shell_word(analysis->arena,
	                                     arena_printf(analysis->arena, "/dev/%s", device->name))),
		effect, fix};
}

static struct remedy for_device(struct analysis *analysis, const struct resource *device)
{
	struct arena *arena = analysis->arena;
	const char *name = text_shell_operand(arena, device->name);

	if (device->is_halted)
		return (struct remedy){
			arena_printf(arena, "dmsetup resume %s", name),
			"lets its requests go on, with the new table if one was loaded; first see that no "
			"lvm or cryptsetup command is still at work on it",
			"have whatever suspends it, such as a snapshot or a resize, resume it on every path"};
	if (text_is(device->type, "multipath"))
		return (struct remedy){arena_printf(arena, "dmsetup message %s 0 fail_if_no_path", name),
		                       "fails the requests that are queued for want of a path; to lose "
		                       "nothing, restore a path instead",
		                       "limit the queueing, with no_path_retry in multipath.conf"};
	if (text_is(device->type, "dm"))
		return (struct remedy){
			arena_printf(arena, "dmsetup wipe_table --noflush --nolockfs %s", name),
			"a last resort: it drops the device's table, so all I/O fails and unwritten data is "
			"lost. First save `dmsetup table`, and see `dmsetup status` for a cause such as a "
			"full thin pool",
			"see the kernel's log for why its target holds requests back"};
	if (text_is(device->type, "nbd"))
		return disconnect_nbd(analysis, device);
	return (struct remedy){
		.effect = "no signal helps: the requests must complete, or fail at the driver's timeout. See "
			  "the kernel's log, and restore or reset the disk, its controller or the host that "
			  "provides it",
		"give the device's requests a timeout, in /sys/block/*/device/timeout or its driver's "
		"options"};
}

static struct remedy lift_limit(struct arena *arena, const struct resource *limit)
{
	bool is_io = limit->kind == RESOURCE_IO_LIMIT;
	const char *file = text_shell_word(arena, arena_printf(arena, "/sys/fs/cgroup%s/%s", limit->name,
	                                                       is_io ? "io.max" : "memory.high"));
	const char *fix = "raise the cgroup's I/O limit (IOReadBandwidthMax=, IOWriteBandwidthMax=, or their "
			  "IOPS twins)";

	if (!is_io)
		return (struct remedy){arena_printf(arena, "echo max > %s", file),
		                       "lifts the limit, so that the cgroup may grow up to memory.max",
		                       "raise MemoryHigh=, give the cgroup swap, or have it use less memory"};
	if (!limit->source)
		return (struct remedy){
			.effect = "write 0 for that device to the cgroup's blkio.throttle files", fix};
	return (struct remedy){arena_printf(arena, "echo '%u:%u rbps=max wbps=max riops=max wiops=max' > %s",
	                                    major(limit->device), minor(limit->device), file),
	                       "lifts the limit, until whatever set it does so again", fix};
}

struct remedy resource_advice(struct analysis *analysis, const struct resource *resource)
{
	switch (resource->kind) {
	case RESOURCE_FILESYSTEM:
		return thaw(analysis->arena, resource);
	case RESOURCE_FUSE:
		return abort_connection(analysis->arena, resource);
	case RESOURCE_NFS:
		return give_up_server(analysis, resource);
	case RESOURCE_DEVICE:
		return for_device(analysis, resource);
	case RESOURCE_IO_LIMIT:
	case RESOURCE_MEMORY_LIMIT:
		return lift_limit(analysis->arena, resource);
	case RESOURCE_KINDS:
		break;
	}
	return (struct remedy){};
}
