/* A library in a format that the runtime does not know. */
#include "abi/library.h"

const LoopLibrary loop_library = {.format = LOOP_LIBRARY_FORMAT + 1};
