/* Gives a task's sandbox its services, as companions that the cluster ends with its agent. */
#pragma once

#include "api/cli/client/client.h"
#include "api/cli/options/recipe.h"
#include "api/cli/services/service.h"
#include "api/cli/tasks/record.h"

/*
 * Starts them all at once, with the node labels and lifetime of `owners`, and returns when
 * each is ready. After a failure, those that were made go with the task's sandbox.
 */
bool services_launch(const services *all, client *api, const task *owner, const recipe *owners,
                     GError **err);
