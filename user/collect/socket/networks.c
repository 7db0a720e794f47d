#include "collect/socket/networks.h"

#include <sys/stat.h>

#include "target/target.h"

static int find_or_add(struct networks *networks, int tid, struct network **ret)
{
	char path[32] = "/proc/self/ns/net";
	struct stat status;

	if (tid)
		snprintf(path, sizeof(path), "/proc/%d/ns/net", tid);
	if (stat(path, &status) < 0)
		return -errno;
	*ret = table_get_number(&networks->by_inode, status.st_ino);
	if (*ret)
		return 0;
	*ret = *vec_push(&networks->arena, &networks->known, arena_new(&networks->arena, struct network));
	(*ret)->tid = tid;
	table_set_number(&networks->arena, &networks->by_inode, status.st_ino, *ret);
	return 0;
}

int networks_find_of_thread(struct networks *networks, int tid, struct network **ret)
{
	int r = networks->known.count ? 0 : find_or_add(networks, 0, ret);

	r = r ?: find_or_add(networks, tid, ret);
	/* The thread that it was first found by may have exited since. */
	if (r == 0 && (*ret)->tid)
		(*ret)->tid = tid;
	return r;
}

static bool is_out_of_reach(int error)
{
	return target_is_gone(error) || error == -EACCES || error == -EPERM;
}

static void list_all(struct networks *networks, const struct snapshot *snapshot)
{
	networks->knows_all = true;
	vec_foreach(process, &snapshot->processes) {
		const struct thread *thread = process_live_thread(process);
		struct network *network;
		int r = thread ? find_or_add(networks, thread->tid, &network) : 0;

		if (r < 0 && !is_out_of_reach(r))
			networks->listing_error = r;
	}
}

int networks_search(struct networks *networks, const struct snapshot *snapshot, struct network *first,
                    network_test test, void *data)
{
	int error = test(networks, first, data);

	for (size_t i = 0; error <= 0 && i < networks->known.count; i++) {
		struct network *network = networks->known.items[i];
		int r = network == first ? 0 : test(networks, network, data);

		if (r > 0 || (!error && (!network->tid || !is_out_of_reach(r))))
			error = r;
		if (error <= 0 && !networks->knows_all)
			list_all(networks, snapshot);
	}
	return error ?: networks->listing_error;
}

int network_read(struct networks *networks, struct network *network, enum network_part part)
{
	struct arena *arena = &networks->arena;
	int *error = &network->errors[part];

	if (network->has_tried[part])
		return *error;
	if (part == PART_TCP)
		*error = inet_table_read(arena, network->tid, IPPROTO_TCP, &network->tcp);
	else if (part == PART_UDP)
		*error = inet_table_read(arena, network->tid, IPPROTO_UDP, &network->udp);
	else if (part == PART_UNIX)
		*error = unix_table_read(arena, network->tid, &network->unix_sockets);
	else
		*error = addresses_read(arena, network->tid, &network->addresses);
	network->has_tried[part] = *error != -ESRCH;
	return *error;
}

void networks_forget(struct networks *networks)
{
	vec_foreach(network, &networks->known) {
		free((*network)->tcp.rows.items);
		free((*network)->udp.rows.items);
		free((*network)->unix_sockets.rows.items);
	}
	arena_free(&networks->arena);
	*networks = (struct networks){};
}
