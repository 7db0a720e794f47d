#include "analyze/why/resource_state.h"

#include "base/text.h"

enum {
	MOST_VISITS = 256 /* devices can share what is below them, so a walk could take exponential time */
};

struct walk {
	const struct analysis *analysis;
	struct resource_user user;
	int visits;
};

enum resource_state progress_state(const struct analysis *analysis, const struct progress *progress)
{
	nsec_t still_for = progress->watched_until - (progress->changed_at ?: progress->watched_since);

	if (!progress->watched_since || still_for >= progress_window(analysis->snapshot->min_age))
		return STATE_SILENT;
	return progress->changed_at ? STATE_AT_WORK : STATE_NOT_WATCHED;
}

static struct resource_path by_progress(const struct walk *walk, struct resource_path path)
{
	const struct progress *progress = &path.steps[path.count - 1]->progress;

	path.state = progress_state(walk->analysis, progress);
	path.last_moved = progress->changed_at;
	return path;
}

static struct resource_path descend(struct walk *walk, struct resource_path path, int number, bool writes);

static bool limits_user(const struct walk *walk, const struct resource *limit)
{
	const char *rest = text_after(walk->user.cgroup, limit->name);

	return rest && (!*rest || *rest == '/');
}

/* Another cgroup's limit matters only if the device has nothing else to do: a thread that syncs a file waits
 * for the writes of whoever dirtied it. */
static struct resource_path through_device(struct walk *walk, struct resource_path path)
{
	const struct resource *device = path.steps[path.count - 1];
	struct resource_path own = by_progress(walk, path), best = {};
	bool is_in_use = device->reads || device->writes, has_requests = is_in_use || device->is_awaited;

	vec_foreach(number, &device->below) {
		const struct resource *below = resource_at(&walk->analysis->snapshot->kernel, *number);
		struct resource_path found;

		if (!below)
			continue;
		if (below->kind == RESOURCE_IO_LIMIT
		            ? !limits_user(walk, below) && (is_in_use || own.state == STATE_AT_WORK)
		            : !has_requests)
			continue;
		found = descend(walk, path, *number, device->writes);
		if (found.state > best.state)
			best = found;
	}
	/* A loop device that completes requests is not held up by its server. */
	if (best.state > STATE_AT_WORK && (best.state != STATE_SERVED || own.state != STATE_AT_WORK))
		return best;
	if (own.state == STATE_AT_WORK)
		return best.state == STATE_AT_WORK && best.steps[best.count - 1]->kind == RESOURCE_IO_LIMIT
		               ? best
		               : own;
	if (best.state != STATE_OF_NO_REQUEST)
		return best;
	/* Many kernel threads idle in D state, and watching a device for each would slow every `check`. */
	if (!has_requests && (own.state == STATE_SILENT || path.count > 2 || walk->user.is_kernel_thread))
		own.state = STATE_OF_NO_REQUEST;
	return own;
}

/* To suspend a device also freezes its filesystem, and to resume it thaws that. */
static struct resource_path through_filesystem(struct walk *walk, struct resource_path path, bool writes)
{
	const struct resource *filesystem = path.steps[path.count - 1];
	struct resource_path below =
		filesystem->below.count ? descend(walk, path, *filesystem->below.items, writes) : path;

	if (!filesystem->is_halted || !writes ||
	    (below.state == STATE_HALTED && below.count == path.count + 1))
		return below;
	path.state = STATE_HALTED;
	return path;
}

static struct resource_path descend(struct walk *walk, struct resource_path path, int number, bool writes)
{
	const struct resource *resource = resource_at(&walk->analysis->snapshot->kernel, number);

	if (!resource || path.count == DEEPEST_STACK || ++walk->visits > MOST_VISITS)
		return path;
	path.steps[path.count++] = resource;
	switch (resource->kind) {
	case RESOURCE_FILESYSTEM:
		return through_filesystem(walk, path, writes);
	case RESOURCE_DEVICE:
		if (!resource->is_halted)
			return through_device(walk, path);
		path.state = STATE_HALTED;
		break;
	case RESOURCE_FUSE:
		path.state = STATE_SERVED;
		break;
	case RESOURCE_NFS:
	case RESOURCE_IO_LIMIT:
	case RESOURCE_MEMORY_LIMIT:
		return by_progress(walk, path);
	case RESOURCE_KINDS:
		break;
	}
	return path;
}

struct resource_path resource_state_of(const struct analysis *analysis, int number, struct resource_user user)
{
	return descend(&(struct walk){analysis, user, 0}, (struct resource_path){}, number,
	               user.is_frozen_out);
}

const char *resource_name(struct arena *arena, const struct resource *resource)
{
	if (resource->kind == RESOURCE_DEVICE)
		return arena_printf(arena, "/dev/%s%s",
		                    text_in(resource->type, "dm", "multipath") ? "mapper/" : "",
		                    resource->name);
	if (resource->kind == RESOURCE_IO_LIMIT || resource->kind == RESOURCE_MEMORY_LIMIT)
		return arena_printf(arena, "the %s limit of cgroup %s",
		                    resource->kind == RESOURCE_IO_LIMIT ? "I/O" : "memory", resource->name);
	return resource->name;
}
