#include "scheduler/core/network/choice.h"

#include "common/base/text.h"
#include "common/network/entry.h"
#include "scheduler/core/name.h"
#include "scheduler/core/network/lists.h"
#include "scheduler/core/reply.h"

static const PbNetworkPolicy nothing = PB_INIT(NetworkPolicy);

bool choice_is_empty(const PbNetworkPolicy *policy)
{
    return !policy || !(policy->mode || policy->n_allow || policy->n_deny || *policy->profile);
}

/* A bundle reads as a name too. */
static bool check_denies_addresses(const PbNetworkPolicy *policy, GError **err)
{
    struct net_entry entry;

    for (size_t i = 0; i < policy->n_deny; i++)
        if (entry_parse(policy->deny[i], &entry, NULL) && *entry.name)
            return fail(err, CODE_INVALID_ARGUMENT,
                        "deny: the network mode full cannot shut out %s, as a guest could connect "
                        "to its address; deny its addresses, or use the mode allowlist",
                        policy->deny[i]);
    return true;
}

static bool check_mode(const PbNetworkPolicy *policy, GError **err)
{
    if ((unsigned)policy->mode > PB_NETWORK_MODE_FULL)
        return fail(err, CODE_INVALID_ARGUMENT, "network: choose none, allowlist or full");
    if (policy->n_allow && policy->mode == PB_NETWORK_MODE_NONE)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "allow: with the network mode none nothing passes, not even %s; use the mode "
                    "allowlist",
                    policy->allow[0]);
    if (policy->n_allow && policy->mode == PB_NETWORK_MODE_FULL)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "allow: the network mode full is not limited to %s, and opens no private range "
                    "either; use the mode allowlist, or leave the list out",
                    policy->allow[0]);
    return policy->mode != PB_NETWORK_MODE_FULL || check_denies_addresses(policy, err);
}

bool choice_tidy(PbNetworkPolicy **policy, GError **err)
{
    PbNetworkPolicy *self = *policy;

    if (choice_is_empty(self)) {
        g_clear_pointer(policy, pb_free);
        return true;
    }
    for (char *letter = self->profile; *letter; letter++)
        *letter = g_ascii_tolower(*letter);
    if (self->n_allow && !self->mode && !*self->profile)
        self->mode = PB_NETWORK_MODE_ALLOWLIST;
    return (!*self->profile || name_check("profile", self->profile, err)) &&
           LIST_TIDY(self, allow, LIST_OF_ENTRIES, err) &&
           LIST_TIDY(self, deny, LIST_OF_ENTRIES, err) && check_mode(self, err);
}

bool choice_lay_over(PbNetworkPolicy **policy, const PbNetworkPolicy *under, GError **err)
{
    if (!under)
        return true;
    g_autoptr(PbNetworkPolicy) over = *policy;
    g_autoptr(GPtrArray) deny = g_ptr_array_new();
    PbNetworkPolicy both = *(over ?: &nothing);

    if (!both.mode && !*both.profile)
        both.profile = under->profile;
    both.mode = both.mode ?: under->mode;
    if (!both.n_allow && both.mode == under->mode) {
        both.allow = under->allow;
        both.n_allow = under->n_allow;
    }
    for (size_t i = 0; i < both.n_deny + under->n_deny; i++)
        g_ptr_array_add(deny, i < both.n_deny ? both.deny[i] : under->deny[i - both.n_deny]);
    LIST_LEND(&both, deny, deny);
    *policy = pb_copy(&both);
    return choice_tidy(policy, err);
}

/* The first word of a sorted list that another lacks, or NULL. */
static const char *first_lacking(struct word_list wanted, struct word_list has)
{
    for (size_t i = 0; i < wanted.count; i++)
        if (!has.count ||
            !bsearch(&wanted.words[i], has.words, has.count, sizeof(char *), compare_names))
            return wanted.words[i];
    return NULL;
}

static PbNetworkMode mode_of(const PbSettings *settings)
{
    PbNetworkMode implied = settings->n_grants ? PB_NETWORK_MODE_ALLOWLIST : PB_NETWORK_MODE_NONE;

    return (settings->network ?: &nothing)->mode ?: implied;
}

bool choice_match(const PbNetworkPolicy *asked, const PbSettings *has, GError **err)
{
    const PbNetworkPolicy *policy = has->network ?: &nothing;
    enum code code = CODE_FAILED_PRECONDITION;
    const char *word;

    if (!asked)
        return true;
    /* A tenant's default may still be only a profile's name. */
    if (asked->mode && (asked->mode != mode_of(has) || (!policy->mode && *policy->profile))) {
        g_autofree char *had = pb_enum_word(PB_TYPE(NetworkMode), mode_of(has));
        g_autofree char *wanted = pb_enum_word(PB_TYPE(NetworkMode), asked->mode);

        return fail(err, code, "network %s, not %s (`paddock network set` changes it)", had,
                    wanted);
    }
    if ((word = first_lacking(WORDS_OF(asked, allow), WORDS_OF(policy, allow))))
        return fail(err, code, "no allow entry %s (`paddock network set` changes it)", word);
    if (asked->n_allow && (word = first_lacking(WORDS_OF(policy, allow), WORDS_OF(asked, allow))))
        return fail(err, code, "the allow entry %s too (`paddock network set` changes it)", word);
    if ((word = first_lacking(WORDS_OF(asked, deny), WORDS_OF(policy, deny))))
        return fail(err, code, "no deny entry %s (`paddock network set` changes it)", word);
    return true;
}

bool choice_check_effect(const PbNetworkPolicy *asked, const PbSettings *resolved, GError **err)
{
    return !asked || asked->mode || settings_have_network(resolved) ||
           fail(err, CODE_INVALID_ARGUMENT,
                "deny: with no network there is nothing to deny; add --allow, or to deny only "
                "addresses, the network mode full");
}

bool settings_have_network(const PbSettings *settings)
{
    return mode_of(settings) != PB_NETWORK_MODE_NONE;
}
