#include "collect/socket/netlink.h"

#include <fcntl.h>
#include <sched.h>

#include "base/arena.h"

enum {
	BUFFER_SIZE = 32768 /* the most that the kernel puts in one reply */
};

DEFINE_CLEANUP(struct mnl_socket *, mnl_socket_close)

static int open_here(int protocol, struct mnl_socket **ret)
{
	*ret = mnl_socket_open2(protocol, SOCK_CLOEXEC);
	return *ret ? 0 : -errno;
}

/* A netlink socket stays in the namespace where it was made. */
static int open_beside(int tid, int protocol, struct mnl_socket **ret)
{
	cleanup(closep) int ours = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	cleanup(closep) int theirs = -1;
	char path[32];
	int r;

	if (ours < 0)
		return -errno;
	snprintf(path, sizeof(path), "/proc/%d/ns/net", tid);
	theirs = open(path, O_RDONLY | O_CLOEXEC);
	if (theirs < 0)
		return errno == ENOENT ? -ESRCH : -errno;
	/* The first setns() checks that we will be able to return to our own namespace. */
	if (setns(ours, CLONE_NEWNET) < 0 || setns(theirs, CLONE_NEWNET) < 0)
		return -errno;
	r = open_here(protocol, ret);
	return setns(ours, CLONE_NEWNET) < 0 ? -errno : r;
}

/* libmnl ignores the error that ends a dump, which is how the kernel says that it lacks a protocol. */
static int take_end(const struct nlmsghdr *message, unused void *data)
{
	int error = 0;

	memcpy(&error, mnl_nlmsg_get_payload(message),
	       MIN(sizeof(error), mnl_nlmsg_get_payload_len(message)));
	errno = -error;
	return error < 0 ? MNL_CB_ERROR : MNL_CB_STOP;
}

int netlink_dump(int tid, const struct dump *dump)
{
	mnl_cb_t controls[] = {[NLMSG_ERROR] = take_end, [NLMSG_DONE] = take_end};
	cleanup(mnl_socket_closep) struct mnl_socket *socket = NULL;
	cleanup(freep) void *buffer = must(malloc(BUFFER_SIZE));
	struct nlmsghdr *header = mnl_nlmsg_put_header(buffer);
	int r = tid ? open_beside(tid, dump->protocol, &socket) : open_here(dump->protocol, &socket);

	if (r < 0)
		return r;
	header->nlmsg_type = dump->type;
	header->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	memcpy(mnl_nlmsg_put_extra_header(header, dump->request_size), dump->request, dump->request_size);
	if (mnl_socket_sendto(socket, header, header->nlmsg_len) < 0)
		return -errno;
	do {
		ssize_t size = mnl_socket_recvfrom(socket, buffer, BUFFER_SIZE);

		if (size < 0)
			return -errno;
		r = mnl_cb_run2(buffer, size, 0, 0, dump->take_item, dump->data, controls,
		                ARRAY_SIZE(controls));
	} while (r == MNL_CB_OK);
	return r == MNL_CB_STOP ? 0 : errno == ENOENT ? -EPROTONOSUPPORT : -errno;
}

void netlink_attributes(const struct nlmsghdr *message, size_t header_size, const struct nlattr **attributes,
                        size_t count)
{
	const struct nlattr *attribute;

	for (size_t i = 0; i < count; i++)
		attributes[i] = NULL;
	mnl_attr_for_each(attribute, message, header_size) if (mnl_attr_get_type(attribute) < count)
		attributes[mnl_attr_get_type(attribute)] = attribute;
}

void netlink_copy(const struct nlattr *attribute, void *buffer, size_t size)
{
	if (attribute)
		memcpy(buffer, mnl_attr_get_payload(attribute),
		       MIN(size, mnl_attr_get_payload_len(attribute)));
}
