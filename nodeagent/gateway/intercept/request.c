#include "nodeagent/gateway/intercept/request.h"

#include "common/grant/header.h"
#include "common/grant/interception.h"
#include "common/grant/rules.h"
#include "common/pki/seal.h"

/* A grant for this server. */
struct offer {
    const PbCredential *credential;
    const PbGrantTarget *target;
    char *asked; /* the guest's header with the secret put in, if it held the placeholder */
    const char *refusal;
    bool taken;
};

#define OFFER_AT(offers, index) (&g_array_index(offers, struct offer, index))

static const char *const method_overrides[] = { "X-HTTP-Method-Override", "X-HTTP-Method",
                                                "X-Method-Override" };

static bool refuse(verdict *self, int status, const char *reason)
{
    self->status = status;
    self->reason = reason;
    return false;
}

static bool host_is(const char *host, const char *name, uint16_t port)
{
    g_autofree char *suffix = g_strdup_printf(":%u", port);

    if (g_ascii_strncasecmp(host, name, strlen(name)) != 0)
        return false;
    host += strlen(name);
    host += *host == '.';
    return !*host || g_str_equal(host, suffix);
}

static bool has_one_framing(const message *request)
{
    unsigned lengths, codings;
    const char *coding = message_header(request, "Transfer-Encoding", &codings);

    message_header(request, "Content-Length", &lengths);
    if (!coding)
        return lengths == request->sized && !request->chunked;
    return codings == 1 && !lengths && request->chunked && request->llhttp.http_minor == 1 &&
           g_ascii_strcasecmp(coding, "chunked") == 0;
}

static bool check_form(verdict *self, const message *request, const char *name, uint16_t port)
{
    unsigned hosts;
    const char *host = message_header(request, "Host", &hosts);
    int method = request->llhttp.method;

    if (request->llhttp.http_major != 1)
        return refuse(self, HTTP_STATUS_HTTP_VERSION_NOT_SUPPORTED,
                      "a grant's domain is reached by HTTP/1.1");
    /* The one would echo the secret, and the other hide the requests that follow it. */
    if (method == HTTP_TRACE || method == HTTP_CONNECT)
        return refuse(self, HTTP_STATUS_METHOD_NOT_ALLOWED, "a grant allows no TRACE or CONNECT");
    if (*request->line->str != '/' || strpbrk(request->line->str, " \t"))
        return refuse(self, HTTP_STATUS_BAD_REQUEST, "the request's target is not a path");
    if (hosts != 1 || !host_is(host, name, port))
        return refuse(self, HTTP_STATUS_MISDIRECTED_REQUEST,
                      "the Host header is not the TLS server name");
    return has_one_framing(request) ||
           refuse(self, HTTP_STATUS_BAD_REQUEST, "the length of the request's body is ambiguous");
}

static const char *judge_by_rules(const PbGrant *grant, const message *request, const char *path)
{
    for (size_t i = 0; grant->n_rules && i < G_N_ELEMENTS(method_overrides); i++)
        if (message_header(request, method_overrides[i], NULL))
            return "a header overrides the method, so the grant's rules refuse it";
    return rules_judge(grant->rules, grant->n_rules, message_method(request), path);
}

static void clear_offer(void *offer)
{
    secret_text_free(((struct offer *)offer)->asked);
}

static GArray *list_offers(const PbInterception *interception, const message *request,
                           const char *path, const char *name, uint16_t port)
{
    GArray *offers = g_array_new(FALSE, FALSE, sizeof(struct offer));

    g_array_set_clear_func(offers, clear_offer);
    for (size_t i = 0; interception && i < interception->n_credentials; i++) {
        const PbCredential *credential = interception->credentials[i];
        const PbGrant *grant = credential->grant;
        struct offer offer = { credential, grant_target(grant, name, port) };

        if (!offer.target || !*credential->secret)
            continue;
        offer.asked = header_substitute(message_header(request, offer.target->header, NULL) ?: "",
                                        grant->placeholder, credential->secret);
        offer.refusal = judge_by_rules(grant, request, path);
        g_array_append_val(offers, offer);
    }
    return offers;
}

static bool header_is_taken(const GArray *offers, const char *name)
{
    for (unsigned i = 0; i < offers->len; i++)
        if (OFFER_AT(offers, i)->taken && header_name_is(OFFER_AT(offers, i)->target->header, name))
            return true;
    return false;
}

static bool refuse_by(verdict *self, const struct offer *offer)
{
    g_ptr_array_add(self->grants, g_strdup(offer->credential->grant->name));
    return refuse(self, HTTP_STATUS_FORBIDDEN, offer->refusal);
}

/* A header goes to the grant whose placeholder it holds, or else to the first that allows this. */
static bool choose(verdict *self, GArray *offers)
{
    bool any = false;

    if (!offers->len)
        return refuse(self, HTTP_STATUS_FORBIDDEN, "the sandbox has no grant for this domain now");
    for (unsigned i = 0; i < offers->len; i++) {
        struct offer *offer = OFFER_AT(offers, i);

        if (offer->asked && offer->refusal)
            return refuse_by(self, offer);
        offer->taken = offer->asked && !header_is_taken(offers, offer->target->header);
    }
    for (unsigned i = 0; i < offers->len; i++) {
        struct offer *offer = OFFER_AT(offers, i);

        offer->taken |= !offer->refusal && !header_is_taken(offers, offer->target->header);
        any |= offer->taken;
    }
    return any || refuse_by(self, OFFER_AT(offers, 0));
}

static void add_secret(verdict *self, const struct offer *offer)
{
    const char *secret = offer->credential->secret;
    g_autoptr(secret_text) usual = header_format(offer->target->format, secret);
    const char *const values[] = { offer->asked ?: usual, usual };

    mask_add(self->mask, secret);
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        const char *space = strchr(values[i], ' ');

        /* It is in base64. */
        if (space && !strstr(values[i], secret))
            mask_add(self->mask, space + 1);
    }
    if (!offer->taken)
        return;
    write_field(self->head, offer->target->header, *values);
    g_ptr_array_add(self->grants, g_strdup(offer->credential->grant->name));
}

/* Framing is written from what was parsed, so the server cannot read it in another way. */
static void write_head(verdict *self, const message *request, const GArray *offers,
                       const char *name, uint16_t port)
{
    GString *out = self->head;

    g_string_printf(out, "%s %s HTTP/1.%d\r\nHost: %s", message_method(request), request->line->str,
                    request->llhttp.http_minor, name);
    if (port != HTTPS_PORT)
        g_string_append_printf(out, ":%u", port);
    g_string_append(out, "\r\n");
    for (unsigned i = 0; i < request->headers->len; i++) {
        const struct field *field = FIELD_AT(request->headers, i);

        if (!header_is_gateways(field->name) && !header_is_taken(offers, field->name))
            write_field(out, field->name, field->value);
    }
    for (unsigned i = 0; i < offers->len; i++)
        add_secret(self, OFFER_AT(offers, i));
    /* A secret in a compressed reply could not be masked. */
    write_field(out, "Accept-Encoding", "identity");
    if (request->chunked)
        write_field(out, "Transfer-Encoding", "chunked");
    else if (request->sized)
        g_string_append_printf(out, "Content-Length: %" G_GUINT64_FORMAT "\r\n", request->size);
    if (self->opens_websocket)
        g_string_append(out, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
    else if (!request->keep_alive)
        write_field(out, "Connection", "close");
    g_string_append(out, "\r\n");
}

verdict *request_judge(const message *request, const PbInterception *interception, const char *name,
                       uint16_t port)
{
    verdict *self = g_new(verdict, 1);
    const char *target = request->line->str;

    *self = (verdict){
        .grants = g_ptr_array_new_with_free_func(g_free),
        .path = g_strndup(target, strcspn(target, "?")),
        .head = g_string_new(NULL),
        .mask = mask_new(),
        .opens_websocket =
            request->upgrades && request->llhttp.method == HTTP_GET && !message_has_body(request) &&
            g_ascii_strcasecmp(message_header(request, "Upgrade", NULL) ?: "", "websocket") == 0,
    };
    if (!check_form(self, request, name, port))
        return self;
    g_autoptr(GArray) offers = list_offers(interception, request, self->path, name, port);
    if (choose(self, offers))
        write_head(self, request, offers, name, port);
    return self;
}

void verdict_free(verdict *self)
{
    if (!self)
        return;
    g_ptr_array_unref(self->grants);
    g_free(self->path);
    g_string_free(self->head, TRUE);
    mask_free(self->mask);
    g_free(self);
}
