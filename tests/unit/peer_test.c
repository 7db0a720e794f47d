/* The far ends of real sockets, which this process makes on loopback. */
#include <arpa/inet.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/clock.h"
#include "collect/socket/peer.h"

static struct arena arena;

static uint64_t inode_of(int fd)
{
	struct stat status;

	assert_int_equal(fstat(fd, &status), 0);
	return status.st_ino;
}

/* Reads as a new scan does. */
static struct peer read_again(struct awaited *awaited)
{
	struct snapshot snapshot = {.origin.now = clock_now()};
	struct collector collector = {.snapshot = &snapshot};
	struct process_reader reader = {&collector, &(struct process){.pid = getpid()},
	                                .target.tid = getpid()};

	assert_int_equal(peer_read(&reader, &arena, awaited), 0);
	networks_forget(&collector.networks);
	return awaited->peer;
}

static struct peer tcp_peer(int fd)
{
	return read_again(&(struct awaited){.descriptor = {DESCRIPTOR_TCP_SOCKET, .inode = inode_of(fd)}});
}

static struct peer unix_peer(int fd, const char *destination)
{
	return read_again(
		&(struct awaited){{DESCRIPTOR_UNIX_SOCKET, .inode = inode_of(fd)}, .peer.path = destination});
}

static void await(int fd, short events)
{
	assert_int_equal(poll(&(struct pollfd){fd, events, 0}, 1, 60000), 1);
}

static void follow_tcp_connection(int listener_family, int client_family, const char *host)
{
	struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
	struct sockaddr_in four = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	int listener = socket(listener_family, SOCK_STREAM, 0),
	    client = socket(client_family, SOCK_STREAM, 0);
	struct peer peer;
	int server;

	if (listener_family != client_family)
		inet_pton(AF_INET6, "::ffff:127.0.0.1", &six.sin6_addr);
	assert_int_equal(listener_family == AF_INET ? bind(listener, &four, sizeof(four))
	                                            : bind(listener, &six, sizeof(six)),
	                 0);
	assert_int_equal(listen(listener, 1), 0);
	peer = tcp_peer(listener);
	assert_int_equal(peer.state, SOCKET_LISTENING);
	four.sin_port = six.sin6_port = htons(peer.local_port);
	assert_int_equal(client_family == AF_INET ? connect(client, &four, sizeof(four))
	                                          : connect(client, &six, sizeof(six)),
	                 0);
	await(listener, POLLIN);
	peer = tcp_peer(client);
	assert_string_equal(peer.address, arena_printf(&arena, "%s:%d", host, ntohs(four.sin_port)));
	assert_true(peer.unaccepted && peer.is_local && !peer.is_server && !peer.is_in_other_network);
	assert_int_equal(peer.inode, inode_of(listener));
	assert_int_equal(tcp_peer(listener).traffic.unread, 1);

	server = accept(listener, NULL, NULL);
	assert_int_equal(write(client, "hello", 5), 5);
	await(server, POLLIN);
	peer = tcp_peer(client);
	assert_true(!peer.unaccepted && peer.traffic.far_end_never_read);
	assert_int_equal(peer.inode, inode_of(server));
	assert_int_equal(peer.traffic.untaken, 5);
	assert_int_equal(peer.traffic.sent, 5);
	assert_int_equal(read(server, (char[2]){}, 2), 2);
	assert_false(tcp_peer(client).traffic.far_end_never_read);
	peer = tcp_peer(server);
	assert_true(peer.is_server && peer.inode == inode_of(client));
	assert_true(peer.traffic.unread == 3 && peer.traffic.received == 5 && !peer.traffic.sent);

	close(client);
	await(server, POLLRDHUP);
	peer = tcp_peer(server);
	assert_int_equal(peer.state, SOCKET_HUNG_UP);
	assert_true(peer.traffic.unread == 3 && peer.traffic.received == 5 && !peer.inode &&
	            !peer.unaccepted);
	close(server);
	close(listener);
}

static void tcp_connections_of_each_family(unused void **state)
{
	follow_tcp_connection(AF_INET, AF_INET, "127.0.0.1");
	follow_tcp_connection(AF_INET6, AF_INET6, "[::1]");
	follow_tcp_connection(AF_INET6, AF_INET, "127.0.0.1");
	follow_tcp_connection(AF_INET, AF_INET6, "127.0.0.1");
}

static void a_unix_connection_from_backlog_to_hangup(unused void **state)
{
	char folder[] = "/tmp/hangsnoop-XXXXXX";
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int listener = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
	int late = socket(AF_UNIX, SOCK_STREAM, 0), server;
	struct peer peer;

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/s", mkdtemp(folder));
	assert_int_equal(bind(listener, &address, sizeof(address)) ?: listen(listener, 0), 0);
	assert_int_equal(connect(client, &address, sizeof(address)), 0);
	peer = unix_peer(late, arena_printf(&arena, "%s/./s", folder));
	unlink(address.sun_path);
	rmdir(folder);
	assert_true(peer.state == SOCKET_CONNECTING && peer.inode == inode_of(listener));
	peer = unix_peer(client, NULL);
	assert_true(peer.state == SOCKET_CONNECTED && peer.unaccepted && peer.inode == inode_of(listener));
	assert_string_equal(peer.path, address.sun_path);

	server = accept(listener, NULL, NULL);
	assert_int_equal(write(client, "hello", 5), 5);
	peer = unix_peer(client, NULL);
	assert_true(!peer.unaccepted && !peer.is_server && peer.inode == inode_of(server));
	assert_int_equal(peer.traffic.untaken, 5);
	peer = unix_peer(server, NULL);
	assert_true(peer.is_server && peer.traffic.unread == 5);
	assert_string_equal(peer.path, address.sun_path);

	close(server);
	peer = unix_peer(client, NULL);
	assert_true(peer.state == SOCKET_HUNG_UP && !peer.unaccepted && !peer.inode);
}

static void queues_keep_their_date_until_they_change(unused void **state)
{
	static const int types[] = {SOCK_STREAM, SOCK_SEQPACKET, SOCK_DGRAM};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct awaited awaited = {.descriptor.kind = DESCRIPTOR_UNIX_SOCKET};
		nsec_t first;
		int pair[2];

		assert_int_equal(socketpair(AF_UNIX, types[i], 0, pair), 0);
		awaited.descriptor.inode = inode_of(pair[0]);
		first = read_again(&awaited).traffic.unchanged_since;
		assert_int_equal(awaited.peer.inode, inode_of(pair[1]));
		assert_int_equal(read_again(&awaited).traffic.unchanged_since, first);
		assert_int_equal(write(pair[0], "x", 1), 1);
		assert_true(read_again(&awaited).traffic.unchanged_since > first);
		close(pair[1]);
		assert_int_equal(read_again(&awaited).state, SOCKET_HUNG_UP);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tcp_connections_of_each_family),
		cmocka_unit_test(a_unix_connection_from_backlog_to_hangup),
		cmocka_unit_test(queues_keep_their_date_until_they_change),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
