/* systemd's names for the values of its enumerations. New versions of systemd only append to these. */
#pragma once

#include "base/base.h"

/* Each returns a string constant, or NULL for a value that it does not know. */
const char *systemd_job_type_name(unsigned type);
const char *systemd_job_result_name(unsigned result);
const char *systemd_unit_state_name(unsigned state);
/* Returns the string constant equal to `word` among those that `name_of`, one of the functions
 * above, returns; or NULL. */
const char *systemd_name_constant(const char *(*name_of)(unsigned), const char *word);

bool systemd_is_unit_name(const char *text);
/* The id in a job's object path, or 0. */
int systemd_job_of_path(const char *path);
