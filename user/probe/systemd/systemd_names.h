/* systemd's words for the values of its enumerations, to which new versions only append. */
#pragma once

#include "base/base.h"

/* Each returns a string constant, or NULL for a value that it does not know. */
const char *systemd_job_type_name(unsigned type);
const char *systemd_job_result_name(unsigned result);
const char *systemd_unit_state_name(unsigned state);
/* The constant that equals this word, from a function above; or NULL. */
const char *systemd_name_constant(const char *(*name_of)(unsigned), const char *word);

bool systemd_is_unit_name(const char *text);
/* The id in a job's object path, or 0. */
int systemd_job_of_path(const char *path);
