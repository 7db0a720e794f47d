#include "output/sink/metrics_server.h"

#include <netdb.h>
#include <pthread.h>
#include <signal.h>

#include "base/log.h"
#include "base/text.h"
#include "output/sink/microhttpd.h"

enum {
	MOST_CONNECTIONS = 64,
	MOST_CONNECTIONS_OF_A_PEER = 16,
	IDLE_SECONDS = 10,
	BYTES_OF_A_CONNECTION = 16 * 1024
};

struct metrics_server {
	struct MHD_Daemon *daemon;
	pthread_mutex_t lock;
	struct MHD_Response *latest; /* reference-counted, so all scrapers share one copy */
};

DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)

static struct MHD_Response *text_response(const char *text)
{
	struct MHD_Response *response =
		must(mhd.create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY));

	mhd.add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
	                        "text/plain; version=0.0.4; charset=utf-8");
	mhd.add_response_header(response, "X-Content-Type-Options", "nosniff");
	return response;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status)
{
	struct MHD_Response *response = text_response("GET /metrics\n");
	enum MHD_Result result;

	mhd.add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	result = mhd.queue_response(connection, status, response);
	mhd.destroy_response(response);
	return result;
}

/* Answering in libmicrohttpd's first callback makes it close the connection afterwards, so an idle
 * scraper holds none open. */
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, unused const char *version, unused const char *upload,
                              unused size_t *upload_size, unused void **request)
{
	struct metrics_server *server = context;
	enum MHD_Result result;

	if (!text_in(method, MHD_HTTP_METHOD_GET, MHD_HTTP_METHOD_HEAD))
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED);
	if (!text_is(url, "/metrics"))
		return refuse(connection, MHD_HTTP_NOT_FOUND);
	pthread_mutex_lock(&server->lock);
	result = mhd.queue_response(connection, MHD_HTTP_OK, server->latest);
	pthread_mutex_unlock(&server->lock);
	return result;
}

static int resolve(const char *address, struct addrinfo **ret)
{
	const struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
	cleanup(freep) char *copy = must(strdup(address));
	char *host = copy, *port = strrchr(copy, ':');
	unsigned long number;

	if (!port)
		return -EINVAL;
	*port++ = '\0';
	number = strtoul(port, NULL, 10);
	if (port[strspn(port, "0123456789")] || number < 1 || number > UINT16_MAX)
		return -EINVAL;
	if (*host == '[' && text_ends(host, "]")) {
		host[strlen(host) - 1] = '\0';
		host++;
	}
	/* Names are not looked up: the resolver can hang, and it would load NSS modules into our process. */
	if (text_is(host, "localhost"))
		host = "127.0.0.1";
	return getaddrinfo(*host ? host : "0.0.0.0", port, &hints, ret) == 0 ? 0 : -EINVAL;
}

/* We bind the socket ourselves, and not through libmicrohttpd, to be able to report why that failed. */
static int listen_on(const char *address)
{
	cleanup(freeaddrinfop) struct addrinfo *where = NULL;
	int fd, r;

	if (resolve(address, &where) < 0)
		return log_error(EINVAL,
		                 "--metrics-listen %s: give an IP address and a port, like 127.0.0.1:9465 or "
		                 "[::1]:9465",
		                 address);
	fd = socket(where->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
	    bind(fd, where->ai_addr, where->ai_addrlen) == 0 && listen(fd, MOST_CONNECTIONS) == 0)
		return fd;
	r = log_errno(errno, "cannot listen for metrics on %s", address);
	closep(&fd);
	return r;
}

int metrics_server_start(const char *address, const char *first_text, struct metrics_server **ret)
{
	int fd = microhttpd_open() ?: listen_on(address);
	struct metrics_server *server;
	sigset_t all, before;

	if (fd < 0)
		return fd;
	server = must(malloc(sizeof(*server)));
	*server = (struct metrics_server){.lock = PTHREAD_MUTEX_INITIALIZER,
	                                  .latest = text_response(first_text)};
	/* Its thread must take no signal from the main loop. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	server->daemon = mhd.start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer,
	                                  server, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
	                                  (unsigned)MOST_CONNECTIONS, MHD_OPTION_PER_IP_CONNECTION_LIMIT,
	                                  (unsigned)MOST_CONNECTIONS_OF_A_PEER, MHD_OPTION_CONNECTION_TIMEOUT,
	                                  (unsigned)IDLE_SECONDS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
	                                  (size_t)BYTES_OF_A_CONNECTION, MHD_OPTION_END);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!server->daemon) {
		metrics_server_stop(server);
		return log_error(EIO, "cannot start the metrics server on %s", address);
	}
	*ret = server;
	return 0;
}

void metrics_server_publish(struct metrics_server *server, const char *text)
{
	struct MHD_Response *next = text_response(text), *previous;

	pthread_mutex_lock(&server->lock);
	previous = server->latest;
	server->latest = next;
	pthread_mutex_unlock(&server->lock);
	mhd.destroy_response(previous);
}

void metrics_server_stop(struct metrics_server *server)
{
	if (!server)
		return;
	if (server->daemon)
		mhd.stop_daemon(server->daemon);
	mhd.destroy_response(server->latest);
	free(server);
}
