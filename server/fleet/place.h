/* The handlers of Place and Release. Their context is the fleet. */
#ifndef FLEET_PLACE_H
#define FLEET_PLACE_H

#include "api/unary.h"

void handle_place(void *context, struct unary_call *call);
void handle_release(void *context, struct unary_call *call);

#endif
