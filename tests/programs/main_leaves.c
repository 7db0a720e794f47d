/* usage: main_leaves MILLISECONDS
 * The main thread exits after that long, and another thread stays. */
#include "program.h"

int main(int argc, char **argv)
{
	start_thread(idle, NULL);
	usleep(1000 * number_argument(argc, argv, 1, 0));
	pthread_exit(NULL);
}
