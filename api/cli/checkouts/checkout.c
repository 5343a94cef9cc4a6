#include "api/cli/checkouts/checkout.h"

#define GUEST_STORE CHECKOUT "/.git"
/* git compares each path that it is given with every file. */
#define NAMED_PATHS_MAX 32

/* A user's snapshot may have had a repository there. A pager would stop a script for good. */
static const char create_script[] = "[ ! -e .git ] || find .git -delete\n"
                                    "GIT_DEFAULT_REF_FORMAT=files git init -q --object-format=$1\n"
                                    "git config user.name \"$2\"\n"
                                    "git config user.email \"$3\"\n"
                                    "git config core.pager cat\n"
                                    "rm .git/HEAD\n";

static const char settle_script[] =
    "git read-tree --reset -u HEAD\n"
    "mkdir -p .git/info\n"
    "git ls-files -z --others --exclude-standard --directory --no-empty-directory |\n"
    "    sed -z 's/[][*?\\\\ ]/\\\\&/g; s/\\n/?/g; s|^|/|' | tr '\\0' '\\n' >.git/info/found\n"
    "cat .git/info/found >>.git/info/exclude\n";

/*
 * git reads again each file that is as new as its index. And what a task's first commands need is
 * then in the snapshot's memory.
 */
static const char park_script[] = "sleep 1\n"
                                  "git update-index -q --refresh --force-write-index\n"
                                  "git read-tree --reset -u HEAD HEAD\n"
                                  "git status --porcelain\n"
                                  "rm -f .git/HEAD .git/packed-refs\n";

bool checkout_read_author(struct checkout *self, GError **err)
{
    struct git_call call = { GIT_WORDS("config", "--get-regexp", "^user\\.(name|email)$"),
                             .may_deny = true };
    g_autofree char *answer = git_run(self->from, &call, err);

    self->name = "Paddock";
    self->email = "paddock@localhost";
    for (char *rest = answer, *line; (line = git_next_line(&rest));) {
        bool is_name = g_str_equal(strsep(&line, " "), "user.name");

        if (line && *line && g_utf8_validate(line, -1, NULL))
            *(is_name ? &self->name : &self->email) = cell("%s", line);
    }
    return answer != NULL;
}

static bool send_file(const struct guest *in, const char *from, const char *to, GError **err)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(from, FALSE, err);

    return file && guest_write(in, to, g_mapped_file_get_contents(file) ?: "",
                               g_mapped_file_get_length(file), false, err);
}

static bool send_objects(const struct checkout *self, const struct guest *in, const char *had,
                         GError **err)
{
    g_autofree char *known = had ? git_keep_present(self->from, &had, 1, "^", err) : g_strdup("");
    g_autoptr(scratch) folder = known ? scratch_new(self->from, err) : NULL;

    if (!folder)
        return false;
    struct git_call call = {
        GIT_WORDS("pack-objects", "-q", "--revs", "--non-empty", "--delta-base-offset",
                  cell("%s/pack", folder)),
        .env = GIT_WORDS("GIT_CONFIG_PARAMETERS", "'core.fsync=none'"),
        .input =
            cell("%s\n%s\n%s", self->head.commit, self->base.commit ?: self->head.commit, known),
    };
    g_autofree char *packs = git_run(self->from, &call, err);
    for (char *rest = packs, *id; (id = git_next_line(&rest));)
        for (const char *const *kind = GIT_WORDS("pack", "idx"); *kind; kind++)
            if (!send_file(in, cell("%s/pack-%s.%s", folder, id, *kind),
                           cell(GUEST_STORE "/objects/pack/pack-%s.%s", id, *kind), err))
                return false;
    return packs != NULL;
}

/* Where a shallow clone's history stops. */
static bool send_boundary(const struct checkout *self, const struct guest *in, GError **err)
{
    const char *path = cell("%s/shallow", self->from->store);

    return !g_file_test(path, G_FILE_TEST_EXISTS) ||
           send_file(in, path, GUEST_STORE "/shallow", err);
}

/* Neither file is there yet. */
static bool send_refs(const struct checkout *self, const struct guest *in, GError **err)
{
    const struct branch *head = &self->head, *base = &self->base;
    const char *pointer =
        head->name ? cell("ref: " HEADS "%s\n", head->name) : cell("%s\n", head->commit);

    if (head->name) {
        const char *refs =
            cell("%s " HEADS "%s\n%s", head->commit, head->name,
                 base->name ? cell("%s " HEADS "%s\n", base->commit, base->name) : "");

        if (!guest_write(in, GUEST_STORE "/packed-refs", refs, strlen(refs), true, err))
            return false;
    }
    return guest_write(in, GUEST_STORE "/HEAD", pointer, strlen(pointer), true, err);
}

static bool run(const struct guest *in, const char *const *argv, GError **err)
{
    return guest_run(in, &(struct guest_command){ "git in the sandbox", argv }, err);
}

bool checkout_create(const struct checkout *self, const struct guest *in, GError **err)
{
    return run(in, GUEST_SCRIPT(create_script, self->from->format, self->name, self->email), err) &&
           send_objects(self, in, NULL, err) && send_boundary(self, in, err) &&
           send_refs(self, in, err) && checkout_settle(in, err);
}

/* Not if git has quoted one, or if a file and a folder have changed places. */
static bool can_name(char **paths)
{
    if (g_strv_length(paths) > NAMED_PATHS_MAX)
        return false;
    for (char **path = paths; *path; path++) {
        if (**path == '"' || !g_utf8_validate(*path, -1, NULL))
            return false;
        for (char **other = paths; *other; other++)
            if (g_str_has_prefix(*other, *path) && (*other)[strlen(*path)] == '/')
                return false;
    }
    return true;
}

/* Naming a few paths spares git a merge of the whole index, and hashing each folder again. */
static bool move_files(const struct checkout *self, const struct guest *in, const char *had,
                       GError **err)
{
    const char *head = self->head.commit;
    /* The repository here may no longer have that commit. */
    g_autofree char *names = git_ask(self->from, NULL, "diff-tree", "-r", "--name-only",
                                     "--ignore-submodules=none", had, head, "--");
    g_auto(GStrv) paths = names ? g_strsplit(names, "\n", NAMED_PATHS_MAX + 1) : NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    if (!paths || !can_name(paths))
        return run(in, GIT_WORDS("git", "read-tree", "--reset", "-u", had, head), err);
    g_strv_builder_add_many(words, "git", "-c", "core.preloadIndex=false", "--literal-pathspecs",
                            "restore", "--staged", "--worktree", "--source", head, "--", NULL);
    g_strv_builder_addv(words, (const char **)paths);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    return !*paths || run(in, (const char **)argv, err);
}

bool checkout_update(const struct checkout *self, const struct guest *in, const char *had,
                     GError **err)
{
    bool same_files = g_str_equal(had, self->head.commit);
    bool has_all = same_files && g_str_equal(had, self->base.commit ?: had);

    return (has_all || (send_objects(self, in, had, err) && send_boundary(self, in, err))) &&
           send_refs(self, in, err) && (same_files || move_files(self, in, had, err));
}

bool checkout_settle(const struct guest *in, GError **err)
{
    return run(in, GIT_WORDS("sh", "-ec", settle_script), err);
}

bool checkout_park(const struct guest *in, GError **err)
{
    return run(in, GIT_WORDS("sh", "-ec", park_script), err);
}
