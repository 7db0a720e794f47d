/* What the parts of analysis that follow sockets share. docs/internals/sockets.md gives the rules. */
#pragma once

#include "analyze/waits/holders.h"

/* Asks for the far end of one of the thread's sockets. */
bool socket_has_peer(struct analysis *analysis, const struct node *thread, const struct awaited *awaited);
/* The holding_filter for the holders of a far end. */
bool socket_is_far_end(const struct node *socket, const struct holding *holding);
/* Makes the socket wait for the start job of the service behind it. Returns whether there is one. */
bool socket_awaits_activation(struct analysis *analysis, struct node *socket);
/* Whether the thread is known to be in a call that reads from one socket. */
bool thread_reads_socket(const struct thread *thread);
/* Whether no idle program is found in this wait. */
bool wait_shows_work(const struct wait *wait);

/* Call these after solve(). The first two return whether the graph has to be grown and solved again. */

/* Adds the threads that may be clients of a process with a stuck thread. */
bool socket_clients_seed(struct analysis *analysis);
/* Makes a client wait for its server's stuck thread, if no other thread there can be serving it. */
bool socket_clients_attach(struct analysis *analysis);
/* Asks for the queues of the sockets that look stuck, since data may be on its way. */
void sockets_finish_search(struct analysis *analysis);
