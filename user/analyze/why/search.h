/* Finds who has the other end of a pipe or socket, or a file's lock, for a trail. The solver's own search
 * (analyze/waits/holder_search.h) ends at the first holder that can move, and a trail has to go on. */
#pragma once

#include "analyze/waits/holders.h"
#include "analyze/why/trail.h"

/* The holders of the file with the descriptor's device and inode that pass the filter, each process once.
 * Asks for the descriptors of the processes in scope first, and for all others' only if that finds none. */
holding_vec search_holders(struct inquiry *inquiry, const struct trail *trail, const struct awaited *awaited,
                           holding_filter filter);
/* The same for the socket at the far end of a connection. */
holding_vec search_far_end(struct inquiry *inquiry, const struct trail *trail, const struct peer *peer);
/* Whether the waiter's parent is such a holder, or has yet to be listed to tell. */
bool search_stops_at_parent(struct inquiry *inquiry, const struct trail *trail, const struct awaited *awaited,
                            holding_filter filter);
/* Whether every process that could be such a holder has been listed. Asks for those that have not. */
bool search_is_complete(struct inquiry *inquiry, const struct trail *trail);
/* Asks for the descriptors that the calls so far have lacked. */
void search_finish(struct inquiry *inquiry);

/* The heaviest of the holders' trails. Sets *ret to their processes. NULL if there is no holder. */
const struct trail *search_heaviest(struct inquiry *inquiry, const holding_vec *holdings, process_vec *ret);
