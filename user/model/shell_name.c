#include "model/shell_name.h"

#include "base/text.h"

bool name_is_shell(const char *name)
{
	return name_is_bourne_shell(name) || text_in(name, "fish", "tcsh", "csh");
}

bool name_is_bourne_shell(const char *name)
{
	return text_in(name, "sh", "bash", "dash", "ash", "ksh", "mksh", "zsh");
}

bool executable_is_shell(const char *name)
{
	return text_in(name, "sh", "bash", "dash", "zsh", "ksh", "busybox");
}
