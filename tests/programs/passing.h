/* Passes descriptors over a unix socket. Include it first. */
#pragma once

#include "program.h"

#include <sys/socket.h>

/* Sends a descriptor with a tag; with fd -1, takes one and returns it. */
static inline int pass_descriptor(int socket, int fd, int *tag)
{
	char control[CMSG_SPACE(sizeof(int))] __attribute__((aligned(8)));
	struct msghdr message = {.msg_iov = &(struct iovec){tag, sizeof(*tag)},
	                         .msg_iovlen = 1,
	                         .msg_control = control,
	                         .msg_controllen = sizeof(control)};
	struct cmsghdr *header = CMSG_FIRSTHDR(&message);

	if (fd < 0) {
		if (recvmsg(socket, &message, MSG_DONTWAIT) > 0)
			memcpy(&fd, CMSG_DATA(header), sizeof(fd));
		return fd;
	}
	*header = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	must(sendmsg(socket, &message, 0) > 0);
	return fd;
}
