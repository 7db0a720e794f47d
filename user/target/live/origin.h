#pragma once

#include "model/verdict.h"

/* This host, now. The strings last as long as the program. */
struct origin origin_read(void);
