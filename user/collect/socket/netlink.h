/* Asks the kernel of one network namespace for a list, over netlink. */
#pragma once

#include <libmnl/libmnl.h>

#include "base/base.h"

struct dump {
	int protocol; /* NETLINK_SOCK_DIAG or NETLINK_ROUTE */
	int type;
	const void *request;
	size_t request_size;
	mnl_cb_t take_item;
	void *data;
};

/* Lists in the namespace of that thread, or in our own if `tid` is 0. Call it on the main thread only. */
int netlink_dump(int tid, const struct dump *dump);
/* Fills an array of `count` attributes, by type, from those that follow a header of that size. */
void netlink_attributes(const struct nlmsghdr *message, size_t header_size, const struct nlattr **attributes,
                        size_t count);
/* Copies as much of the payload as fits. The attribute may be NULL. */
void netlink_copy(const struct nlattr *attribute, void *buffer, size_t size);
