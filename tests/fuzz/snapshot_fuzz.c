/*
 * What a node reads back: saved pages and disks, the store's objects, manifests and backups. Each
 * input is given the checksum or the seal that it needs, so that what lies behind those is reached.
 */
#include <openssl/sha.h>
#include <sys/mman.h>

#include "common/pki/backup.h"
#include "common/store/store.h"
#include "common/tree/path.h"
#include "nodeagent/content/root.h"
#include "nodeagent/snapshots/pages.h"
#include "nodeagent/storage/manifest.h"
#include "nodeagent/storage/qcow.h"
#include "tests/fuzz/fuzz.h"

#define RAM_PAGES 8
#define RAM_BYTES ((size_t)RAM_PAGES * GUEST_PAGE)
#define DISK_BYTES ((uint64_t)1 << 20)
#define DIGEST "digest"
#define PIECE "piece"

static const struct space space = { { "cluster" }, { "tenant" } };

static GBytes *join(const void *first, size_t first_size, const void *second, size_t second_size)
{
    GByteArray *all = g_byte_array_append(g_byte_array_new(), first, first_size);

    return g_byte_array_free_to_bytes(g_byte_array_append(all, second, second_size));
}

/* The first byte is a count of pages, and the rest follows those. Its three readers must agree. */
static void read_pages(GBytes *input)
{
    static uint8_t filled[RAM_BYTES], guest[2 * RAM_BYTES], written[2 * RAM_BYTES];
    size_t size;
    const uint8_t *data = g_bytes_get_data(input, &size);

    if (!size)
        return;
    memset(filled, 1, sizeof filled);
    memset(guest, 0, sizeof guest);
    memset(written, 0, sizeof written);
    g_autoptr(GBytes) file =
        join(filled, (size_t)*data % RAM_PAGES * GUEST_PAGE, data + 1, size - 1);
    g_autofree char *path = scratch_file("pages", file);
    g_autofree uint8_t *marks = g_malloc0(RAM_PAGES);
    scoped_fd int ram = memfd_create("ram", MFD_CLOEXEC);
    const struct guest_ram own = { getpid(), (uintptr_t)guest, RAM_PAGES };
    bool sound = pages_mark(path, marks, RAM_PAGES, NULL);

    g_assert(pages_write_to_file(path, ram, RAM_PAGES, NULL) == sound);
    g_assert(pages_write_to_guest(path, &own, NULL) == sound);
    g_assert(pread(ram, written, sizeof written, 0) <= (ssize_t)RAM_BYTES);
    g_assert(memcmp(written, guest, sizeof guest) == 0);
    for (size_t page = 0; page < RAM_PAGES; page++)
        g_assert(marks[page] || !guest[page * GUEST_PAGE]);
}

/* One that passes names no backing file. */
static void read_disk(GBytes *input)
{
    g_autofree char *path = scratch_file("disk", input);
    scoped_fd int file = open(path, O_RDONLY | O_CLOEXEC);
    uint64_t backing_offset = 0;

    if (qcow_check(file, DISK_BYTES, NULL))
        g_assert(pread(file, &backing_offset, sizeof backing_offset, 8) > 0 && !backing_offset);
}

/* Its digests become paths. */
static void read_template(GBytes *input)
{
    g_autoptr(PbTemplateManifest) manifest = manifest_unpack("base", input, NULL);

    for (size_t i = 0; manifest && i < manifest->n_layers; i++) {
        g_assert(!strpbrk(manifest->layers[i]->digest, "./"));
        g_assert(manifest->layers[i]->size <= manifest_size(manifest));
    }
}

static void put_object(const char *key, GBytes *value)
{
    g_assert(store_delete(key, NULL) && store_put_new(key, value, NULL));
}

/* Whoever runs the store can mend a checksum, but cannot make a body open. */
static void read_root(GBytes *input)
{
    stored_name name = space_root(&space, DIGEST);
    g_autofree char *key = object_key(&space, ROOTS, &name);
    size_t size;
    const void *data = g_bytes_get_data(input, &size);
    uint8_t sum[SHA256_DIGEST_LENGTH];
    g_autoptr(GBytes) object = join(data, size, SHA256(data, size, sum), sizeof sum);

    put_object(key, object);
    g_autoptr(entry) links = entry_get_links(key, NULL);
    g_assert(!links || (links->entries->len + links->pieces->len) * sizeof name <= size);
    g_assert(!root_get(&space, DIGEST, NULL));
}

/* What lies under a piece's seal. */
static void read_piece(GBytes *input)
{
    const stored_name name = { "sealed" };
    g_autofree char *key = object_key(&space, PIECES, &name);
    g_autoptr(GBytes) sealed = seal_bytes(&space.sealing, &(struct seal_label){ "", key, "" },
                                          g_bytes_get_data(input, NULL), g_bytes_get_size(input),
                                          (uint8_t[SEAL_NONCE_SIZE]){ 0 });
    g_autoptr(GError) error = NULL;

    put_object(key, sealed);
    g_autoptr(GBytes) piece = piece_get(&space, &name, &error);
    g_assert(piece || error->code == CODE_DATA_LOSS);
}

/* The sizes in the index of a part that has the same piece twice. It is fetched whole or fails. */
static void read_index(GBytes *input)
{
    const stored_name piece = { PIECE }, name = part_name(&space, DIGEST);
    g_autofree char *key = object_key(&space, ENTRIES, &name);
    g_autoptr(entry) index = entry_new(input);
    scoped_fd int file = memfd_create("part", MFD_CLOEXEC);
    char whole[3 * sizeof PIECE] = "";

    g_array_append_val(index->pieces, piece);
    g_array_append_val(index->pieces, piece);
    g_assert(store_delete(key, NULL) && piece_put(&space, &piece, PIECE, strlen(PIECE), NULL) &&
             entry_put(&space, ENTRIES, &name, index, NULL));
    if (part_get(&space, DIGEST, file, NULL))
        g_assert(pread(file, whole, sizeof whole - 1, 0) > 0 && g_str_equal(whole, PIECE PIECE));
}

/* The start of its first line, and then its body. */
static void read_backup(GBytes *input)
{
    g_autoptr(GPtrArray) pieces = pieces_of(input);
    GBytes *body = pieces->pdata[pieces->len - 1];
    g_autofree char *start = text_of(pieces->pdata[0]);
    g_autofree char *sum = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, body);
    g_autofree char *line = g_strconcat(start, sum, "\n", NULL);
    g_autoptr(GBytes) file =
        join(line, strlen(line), g_bytes_get_data(body, NULL) ?: "", g_bytes_get_size(body));
    g_autofree char *path = scratch_file("backup", file);
    g_autofree char *found = NULL;
    g_autoptr(PbBackupFile) backup = backup_file_load(path, &found, NULL);

    g_assert(!backup || (backup->origin && backup_record_count(backup) <= g_bytes_get_size(file)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct decoder decoders[] = {
        { 'p', read_pages }, { 'd', read_disk },  { 't', read_template }, { 'r', read_root },
        { 'z', read_piece }, { 'i', read_index }, { 'b', read_backup },   { 0 },
    };
    static bool opened;

    if (!opened)
        store_open(scratch_folder());
    opened = true;
    return decode_by_letter(decoders, data, size);
}
