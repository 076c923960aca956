/* What the test programs share. */
#include "../common.h"

#include <stdio.h>

static char current_case[200];

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (condition) break;                                                                      \
        printf("FAILED at line %d, %s: %s\n", __LINE__, current_case, #condition);                 \
        exit(1);                                                                                   \
    } while (0)

#define NEW(type, count) ((type *)malloc(sizeof(type) * MAX(count, 1)))
