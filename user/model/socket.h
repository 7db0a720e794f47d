/* What is known of a TCP, UDP or unix socket that a thread waits on. Its *far end* is the socket at the other
 * end of the connection. */
#pragma once

#include "base/arena.h"
#include "model/fact.h"

enum socket_state {
	SOCKET_UNKNOWN,
	SOCKET_LISTENING,
	SOCKET_CONNECTING, /* its SYN has no answer, or a unix listener's backlog is full */
	SOCKET_CONNECTED,
	SOCKET_HUNG_UP,     /* the far end has closed it, or has shut down its own sending */
	SOCKET_UNCONNECTED, /* a datagram socket that anybody may send to */
	SOCKET_STATES
};

/* The queues of a connection. They change while its waiter sleeps, so they are valid for one scan. */
struct traffic {
	struct fact fact;
	int64_t unread; /* bytes in this end's receive queue; of a listener, connections to accept */
	int64_t unsent; /* bytes in this end's send queue that the far end has not acknowledged */
	/* Bytes from this end that lie unread at a far end on this host. For an unaccepted unix connection it
	 * is the memory that they take up, which is more. */
	int64_t untaken;
	int64_t incoming; /* bytes that a TCP far end on this host has yet to deliver to this end */
	int64_t sent;     /* TCP's totals of data, in bytes */
	int64_t received;
	bool far_end_never_read;
	int retransmissions;  /* in a row, with no answer */
	nsec_t last_received; /* when data last came; 0 if unknown, as for a unix socket */
	nsec_t last_sent;
	nsec_t unchanged_since; /* since when every scan has found the same queues; at most now */
};

struct peer {
	struct fact fact;
	enum socket_state state;
	const char *path;    /* the unix address that the server listens on, or NULL */
	const char *address; /* of an IP far end, or of a listener itself: "10.0.0.7:5432", "[::1]:80" */
	int port;            /* of a far end on this host */
	int local_port;
	bool is_server;           /* this end was accepted from a listener */
	bool is_local;            /* the far end, or the listener that is to accept it, is on this host */
	bool is_in_other_network; /* and in another network namespace than hangsnoop */
	bool is_datagram;         /* then `untaken` only tells whether anything is */
	bool unaccepted;
	bool listener_is_guessed; /* another has the same address, or it receives a sendto() */
	uint64_t inode; /* of the far end; of the listener while the connection is unaccepted; or 0 */
	struct traffic traffic;
};
