/* Serves the latest metrics on a thread of its own, so that no scraper can hold up a scan. */
#pragma once

#include "base/base.h"

struct metrics_server;

/* The address is like "127.0.0.1:9465", "[::1]:9465" or ":9465". Logs why on failure. */
int metrics_server_start(const char *address, const char *first_text, struct metrics_server **ret);
void metrics_server_publish(struct metrics_server *server, const char *text);
void metrics_server_stop(struct metrics_server *server);
