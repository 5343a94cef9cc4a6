#include "images/guest/hardening/programs.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/landlock.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include "common/base/fd.h"
#include "common/base/message.h"
#include "common/base/netif.h"
#include "images/guest/profile/profile.h"

#define BUSYBOX "/bin/busybox"
#define FORMATS "fs/binfmt_misc"
/* With its entry point and first segments, this much tells a loader from any other file. */
#define SIGNATURE_SIZE 192

static const char defaults[] =
    "sh bash python python3 node awk basename cat chmod cmp cp cut date diff dirname du "
    "echo env false find grep gzip head id kill ln ls mkdir mktemp mv printf ps pwd readlink "
    "realpath rm rmdir sed seq sha256sum sleep sort stat tail tar tee test timeout touch tr true "
    "uname uniq wc xargs";

struct list {
    int ruleset;
    char **path;
    GHashTable *loaders;
};

static bool add_rule(const struct list *self, int file, uint64_t access, GError **err)
{
    struct landlock_path_beneath_attr rule = { access, file };

    return syscall(SYS_landlock_add_rule, self->ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) ==
               0 ||
           fail_errno(err, "add to the list of programs");
}

static int open_runnable(const char *path)
{
    scoped_fd int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat info;
    struct statvfs mount;
    bool runnable = file >= 0 && fstat(file, &info) == 0 && S_ISREG(info.st_mode) &&
                    (info.st_mode & 0111) && fstatvfs(file, &mount) == 0 &&
                    !(mount.f_flag & ST_NOEXEC);

    return runnable ? g_steal_fd(&file) : -1;
}

/* NULL for a script or a static program. */
static char *loader_of(int file)
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;

    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    for (size_t i = 0; i < header.e_phnum; i++) {
        char path[PATH_MAX] = "";

        if (pread(file, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) !=
            sizeof segment)
            break;
        if (segment.p_type == PT_INTERP &&
            pread(file, path, MIN(segment.p_filesz, sizeof path - 1), (off_t)segment.p_offset) > 0)
            return g_strdup(path);
    }
    return NULL;
}

/*
 * Programs need their loader, but run by itself it would load any program at all. A binary format
 * applies only to the file that is run, so one that hands the loader to a folder stops just that.
 */
static bool allow_loader(const struct list *self, const char *path, GError **err)
{
    scoped_fd int file = open_runnable(path);
    uint8_t signature[SIGNATURE_SIZE];
    g_autoptr(GString) format = g_string_new(NULL);

    if (file < 0)
        return true;
    if (read(file, signature, sizeof signature) != sizeof signature)
        return fail(err, CODE_FAILED_PRECONDITION, "the template's loader %s is cut short", path);
    g_string_printf(format, ":loader%u:M::", g_hash_table_size(self->loaders));
    for (size_t i = 0; i < sizeof signature; i++)
        g_string_append_printf(format, "\\x%02x", signature[i]);
    g_string_append(format, "::/:");
    return sysctl_set(FORMATS "/register", format->str, err) &&
           add_rule(self, file, LANDLOCK_ACCESS_FS_EXECUTE, err);
}

static bool allow_file(const struct list *self, int file, GError **err)
{
    char *loader = loader_of(file);

    return add_rule(self, file, LANDLOCK_ACCESS_FS_EXECUTE, err) &&
           (!loader || !g_hash_table_add(self->loaders, loader) || allow_loader(self, loader, err));
}

/* As execvp would find it. */
static int find(const struct list *self, const char *name)
{
    int file = g_path_is_absolute(name) ? open_runnable(name) : -1;

    for (char **folder = self->path; file < 0 && !strchr(name, '/') && *folder; folder++) {
        g_autofree char *path = g_build_filename("/", *folder, name, NULL);

        file = open_runnable(path);
    }
    return file;
}

static bool is_busybox(int file)
{
    struct stat info;
    struct stat busybox;

    return fstat(file, &info) == 0 && stat(BUSYBOX, &busybox) == 0 &&
           info.st_ino == busybox.st_ino && info.st_dev == busybox.st_dev;
}

static bool allow_named(const struct list *self, char *const *names, size_t count, GError **err)
{
    bool with_busybox =
        words_contain(names, count, "busybox") || words_contain(names, count, BUSYBOX);

    for (size_t i = 0; i < count; i++) {
        scoped_fd int file = find(self, names[i]);

        if (file < 0)
            return fail(err, CODE_INVALID_ARGUMENT,
                        "programs: the template has no program \"%s\" outside the writable "
                        "folders; give a name on its PATH, or an absolute path",
                        names[i]);
        if (!with_busybox && is_busybox(file))
            return fail(err, CODE_INVALID_ARGUMENT,
                        "programs: \"%s\" is BusyBox, which can act as any of its tools; list "
                        "\"busybox\" too to allow them all, or use another template",
                        names[i]);
        if (!allow_file(self, file, err))
            return false;
    }
    return true;
}

static bool allow_defaults(const struct list *self, GError **err)
{
    g_auto(GStrv) names = g_strsplit(defaults, " ", -1);

    for (char **name = names; *name; name++) {
        scoped_fd int file = find(self, *name);

        if (file >= 0 && !allow_file(self, file, err))
            return false;
    }
    return true;
}

int programs_allow(char *const *names, size_t count, GError **err)
{
    /* Under any ruleset, a file moves between folders only where REFER allows it. */
    const struct landlock_ruleset_attr handled = { LANDLOCK_ACCESS_FS_EXECUTE |
                                                   LANDLOCK_ACCESS_FS_REFER };
    scoped_fd int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    scoped_fd int root = open("/", O_PATH | O_CLOEXEC);
    g_auto(GStrv) env = profile_env(profile.user);
    g_auto(GStrv) path = g_strsplit(g_environ_getenv(env, "PATH") ?: "/bin:/usr/bin", ":", -1);
    g_autoptr(GHashTable) loaders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const struct list self = { ruleset, path, loaders };

    if (ruleset < 0 || mount("formats", "/proc/sys/" FORMATS, "binfmt_misc", 0, NULL) < 0) {
        fail(err, CODE_FAILED_PRECONDITION,
             "the node's guest kernel cannot harden a sandbox (%s); its operator can mend that "
             "with `paddock-image ensure`",
             g_strerror(errno));
        return -1;
    }
    bool ok = add_rule(&self, root, LANDLOCK_ACCESS_FS_REFER, err) &&
              (count ? allow_named(&self, names, count, err) : allow_defaults(&self, err));
    return ok ? g_steal_fd(&ruleset) : -1;
}
