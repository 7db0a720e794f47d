/* Calendar events, as timer units write them. */
#pragma once

#include "base/duration.h"

/* The shortest time between two firings of an OnCalendar= expression; 0 if that is not clear. */
nsec_t calendar_period(const char *expression);
