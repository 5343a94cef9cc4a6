/* Services as they are declared, for people and in JSON. */
#pragma once

#include "api/cli/base/print.h"
#include "api/cli/services/service.h"

json_t *services_to_json(const services *all);

/* Rows of a label and its value: all that trusting them lets run. */
void describe_services(table *rows, const services *all);
