#include "api/compat/e2b/base/signature.h"

#include <limits.h>
#include <openssl/crypto.h>
#include <string.h>

#include "api/compat/e2b/base/token.h"
#include "api/server/allowance.h"
#include "api/server/scheduler.h"
#include "common/http/body.h"

#define PREFIX "v1_"
#define DIGEST_BYTES 32
#define EXPECTED_MAX 256
/* Anyone can ask for a search. These bound what that costs this server, and the scheduler. */
#define TRIES_A_SECOND 200000
#define SEARCHES_A_SECOND_MIN 20
#define SEARCHES_A_SECOND_MAX 1000
#define TRIES_AT_ONCE 1024
#define REST_MS 200
#define REST_MS_MAX 5000
#define REST_PER_READING 9

struct signer {
    char *sandbox, *key_hash, *token;
};

static struct {
    struct signer ring[EXPECTED_MAX];
    unsigned next;
} expected;

/* Of all sandboxes, as last read. Searches that wait together share one reading. */
static struct {
    struct fiber_lock lock;
    GArray *signers;
    uint64_t readings_begun, reading; /* the one that `signers` is from */
    int64_t rests_until;
} everyone;

/* What is signed, less the token in its middle. */
typedef struct {
    GChecksum *before;
    char *after;
    uint8_t *digest;
} signature;

static void signature_clear(signature *self)
{
    g_clear_pointer(&self->before, g_checksum_free);
    g_free(self->after);
    g_free(self->digest);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(signature, signature_clear)

static void signer_clear(void *arg)
{
    struct signer *self = arg;

    g_free(self->sandbox);
    g_free(self->key_hash);
    g_free(self->token);
}

void e2b_expect_signatures(const char *sandbox, const char *key_hash, const char *token)
{
    struct signer *slot = &expected.ring[expected.next++ % EXPECTED_MAX];

    signer_clear(slot);
    *slot = (struct signer){ g_strdup(sandbox), g_strdup(key_hash), g_strdup(token) };
}

static bool refuse(GError **err)
{
    return fail(err, CODE_UNAUTHENTICATED,
                "invalid signature: the URL was changed, or its sandbox or its key is gone");
}

static bool signature_read(signature *self, const http_exchange *exchange, GError **err)
{
    g_autoptr(GHashTable) query = http_query(exchange, err);
    int64_t expires = INT64_MAX;
    size_t size;

    if (!query)
        return false;
    const char *given = g_hash_table_lookup(query, "signature");
    const char *path = g_hash_table_lookup(query, "path") ?: "";
    const char *user = g_hash_table_lookup(query, "username") ?: "";
    const char *expiry = g_hash_table_lookup(query, "signature_expiration");
    bool writes = g_str_equal(http_header(exchange, ":method"), "POST");

    if (!given)
        return fail(err, CODE_UNAUTHENTICATED,
                    "this needs the sandbox's token in X-Access-Token, or a signed URL");
    /* With a colon in the user, the same text could stand for another path and operation. */
    if (!g_str_has_prefix(given, PREFIX) || strchr(user, ':') || strlen(path) >= PATH_MAX ||
        (expiry && !g_ascii_string_to_signed(expiry, 10, 0, INT64_MAX, &expires, NULL)))
        return refuse(err);
    if (expires < g_get_real_time() / G_USEC_PER_SEC)
        return fail(err, CODE_UNAUTHENTICATED, "signature is already expired");
    g_autofree char *padded = g_strconcat(given + strlen(PREFIX), "=", NULL);
    g_autofree char *before = g_strjoin(":", path, writes ? "write" : "read", user, "", NULL);

    self->digest = g_base64_decode(padded, &size);
    self->after = g_strconcat(expiry ? ":" : "", expiry, NULL);
    self->before = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(self->before, (const guchar *)before, -1);
    return size == DIGEST_BYTES || refuse(err);
}

static bool is_signed_by(const signature *self, const char *sandbox, const struct signer *signer)
{
    if (!signer->token || (sandbox && !g_str_equal(sandbox, signer->sandbox)))
        return false;
    g_autoptr(GChecksum) sum = g_checksum_copy(self->before);
    uint8_t digest[DIGEST_BYTES];

    g_checksum_update(sum, (const guchar *)signer->token, -1);
    g_checksum_update(sum, (const guchar *)self->after, -1);
    g_checksum_get_digest(sum, digest, &(gsize){ sizeof digest });
    return CRYPTO_memcmp(digest, self->digest, sizeof digest) == 0;
}

static const struct signer *recall(const signature *self, const char *sandbox)
{
    for (unsigned age = 1; age <= EXPECTED_MAX; age++) {
        const struct signer *one = &expected.ring[(expected.next - age) % EXPECTED_MAX];

        if (is_signed_by(self, sandbox, one))
            return one;
    }
    return NULL;
}

static GArray *list_signers(GError **err)
{
    PbLeaseHoldersRequest request = PB_INIT(LeaseHoldersRequest);
    g_autoptr(GArray) signers = g_array_new(FALSE, FALSE, sizeof(struct signer));
    g_autofree char *after = g_strdup("");

    g_array_set_clear_func(signers, signer_clear);
    do {
        request.after = after;
        g_autoptr(PbLeaseHolders) page =
            scheduler_call_pb(METHOD_LIST_LEASE_HOLDERS, NULL, &request, err);

        if (!page)
            return NULL;
        for (size_t i = 0; i < page->n_holders; i++) {
            const PbLeaseHolder *holder = page->holders[i];
            struct signer one = { g_strdup(holder->sandbox), g_strdup(holder->key_hash),
                                  e2b_token(E2B_ACCESS, holder->sandbox, holder->key_hash) };

            g_array_append_val(signers, one);
        }
        g_free(after);
        after = g_strdup(page->last);
    } while (*after);
    return g_steal_pointer(&signers);
}

/* These three need the lock. */
static bool read_everyone(GError **err)
{
    if (!fiber_sleep(MAX(everyone.rests_until - now_ms(), 0), err))
        return false;
    uint64_t reading = ++everyone.readings_begun;
    int64_t began = now_ms();
    GArray *signers = list_signers(err);
    int64_t rest_ms = MIN((now_ms() - began) * REST_PER_READING, REST_MS_MAX);

    everyone.rests_until = now_ms() + MAX(rest_ms, REST_MS);
    if (!signers)
        return false;
    g_clear_pointer(&everyone.signers, g_array_unref);
    everyone.signers = signers;
    everyone.reading = reading;
    return true;
}

/* Leaves the signer among the expected. */
static bool try_everyone(const signature *self, const char *sandbox)
{
    for (unsigned i = 0; everyone.signers && i < everyone.signers->len; i++) {
        const struct signer *one = &g_array_index(everyone.signers, struct signer, i);

        if (is_signed_by(self, sandbox, one)) {
            e2b_expect_signatures(one->sandbox, one->key_hash, one->token);
            return true;
        }
        if (i % TRIES_AT_ONCE == TRIES_AT_ONCE - 1)
            fiber_yield();
    }
    return false;
}

/* Only a reading that began after the request came is sure to hold its signer. */
static bool search(const signature *self, const char *sandbox, uint64_t stale, GError **err)
{
    if (try_everyone(self, sandbox))
        return true;
    if (everyone.reading > stale)
        return refuse(err);
    return read_everyone(err) && (try_everyone(self, sandbox) || refuse(err));
}

static bool search_in_turn(const signature *self, const char *sandbox, GError **err)
{
    uint32_t affordable = TRIES_A_SECOND / (everyone.signers ? everyone.signers->len + 1 : 1);
    uint32_t rate = CLAMP(affordable, SEARCHES_A_SECOND_MIN, SEARCHES_A_SECOND_MAX);
    uint64_t stale = everyone.readings_begun;
    g_autoptr(allowance) asking = allowance_enter("signed URLs not seen before",
                                                  (struct limits){ rate, rate }, now_ms(), err);

    if (!asking || !fiber_lock(&everyone.lock, err))
        return false;
    bool found = search(self, sandbox, stale, err);

    fiber_unlock(&everyone.lock);
    return found;
}

char *e2b_find_signer(const http_exchange *exchange, char **sandbox, GError **err)
{
    g_auto(signature) self = { 0 };

    if (!signature_read(&self, exchange, err))
        return NULL;
    const struct signer *signer = recall(&self, *sandbox);

    if (!signer && search_in_turn(&self, *sandbox, err))
        signer = recall(&self, *sandbox);
    if (!signer)
        return NULL;
    *sandbox = *sandbox ?: g_strdup(signer->sandbox);
    return g_strdup(signer->key_hash);
}
