#include "analyze/why/inquiry.h"

void inquire(unused struct analysis *analysis)
{
}
