/* Loads libmicrohttpd with dlopen(), only for --metrics-listen. It pulls in nine libraries for TLS,
 * which take 3 ms to load. */
#pragma once

#include <microhttpd.h>

extern struct microhttpd {
	typeof(MHD_start_daemon) *start_daemon;
	typeof(MHD_stop_daemon) *stop_daemon;
	typeof(MHD_create_response_from_buffer) *create_response_from_buffer;
	typeof(MHD_add_response_header) *add_response_header;
	typeof(MHD_queue_response) *queue_response;
	typeof(MHD_destroy_response) *destroy_response;
} mhd;

/* Fills in `mhd`. Logs why on failure. */
int microhttpd_open(void);
