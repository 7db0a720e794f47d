/* Machine code to steps. All that the locator knows of the instruction set is behind this header. */
#pragma once

#include "runtime/glibc/libc_code.h"

struct libc_decoder;

int libc_decoder_new(struct libc_decoder **ret);
void libc_decoder_free(struct libc_decoder *decoder);

/* Appends the range's instructions, whose bytes are given, to the function. */
void libc_decode(struct libc_decoder *decoder, const uint8_t *bytes, struct code_range range,
                 struct arena *arena, struct code_function *function);
