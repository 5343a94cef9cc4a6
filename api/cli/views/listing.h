/* Lists that come a page at a time: of sandboxes, tenants and nodes. */
#pragma once

#include "api/cli/client/client.h"
#include "api/cli/options/command.h"

/*
 * The items of every page from the request's own, or only the first `limit` unless that is 0. If
 * `next` is not NULL, it gets the token that continues from there, or "". The request is spoiled.
 */
GPtrArray *list_items(enum method_id method, void *request, uint32_t limit, char **next,
                      GError **err);

/* Every item, with no filter. */
GPtrArray *list_all(enum method_id method, GError **err);
GPtrArray *list_all_of(client *api, enum method_id method, GError **err);

/* The same, as the command's result. */
bool list_print(bool json, enum method_id method, const struct view *view, GError **err);

/* --limit and --page-token. */
extern const GOptionEntry page_options[];

/* The items that a request selects, within those options, as the command's result. */
bool list_print_page(bool json, enum method_id method, void *request, const struct view *view,
                     GError **err);
