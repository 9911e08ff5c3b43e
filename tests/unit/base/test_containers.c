#include "unit.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/random.h"

TEST(the_hash_is_siphash_1_3)
{
    const uint64_t key[2] = {0x0706050403020100, 0x0f0e0d0c0b0a0908};
    const unsigned char key_bytes[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const unsigned char data[] = "the quick brown fox jumps over";
    size_t size = sizeof(uint64_t);
    unsigned rounds[] = {1, 3};
    const OSSL_PARAM params[] = {OSSL_PARAM_size_t(OSSL_MAC_PARAM_SIZE, &size),
                                 OSSL_PARAM_uint(OSSL_MAC_PARAM_C_ROUNDS, &rounds[0]),
                                 OSSL_PARAM_uint(OSSL_MAC_PARAM_D_ROUNDS, &rounds[1]),
                                 OSSL_PARAM_END};
    for (size_t len = 0; len < sizeof data; len++) {
        uint64_t expected = 0;
        assert_non_null(EVP_Q_mac(NULL, "SIPHASH", NULL, NULL, params, key_bytes, sizeof key_bytes,
                                  data, len, (unsigned char *)&expected, sizeof expected, NULL));
        assert_int_equal(hash_keyed(key, data, len), le64toh(expected));
    }
}

TEST(a_map_keeps_its_order_while_entries_go)
{
    struct map map = {0};
    int values[3];
    assert_null(map_put(&map, SLICE("z"), &values[0]));
    assert_null(map_put(&map, slice_of(NULL), &values[1]));
    assert_null(map_put(&map, SLICE("a"), &values[0]));
    assert_ptr_equal(map_put(&map, SLICE("a"), &values[2]), &values[0]);
    assert_ptr_equal(map_get(&map, SLICE("")), &values[1]);

    size_t visited = 0;
    MAP_EACH (cursor, &map) {
        assert_ptr_equal(map_remove(&map, slice_of(cursor.key)), &values[visited++]);
    }
    assert_int_equal(visited, 3);
    assert_int_equal(map_count(&map), 0);
    assert_null(map_remove(&map, SLICE("a")));
}

TEST(arena_memory_is_zeroed_aligned_and_stays_put)
{
    AUTO_ARENA struct arena arena = {0};
    const char *first = arena_format(&arena, "n%d", 1);
    for (size_t size = 1; size < MIB; size *= 3) {
        char *bytes = arena_alloc(&arena, size);
        assert_int_equal((uintptr_t)bytes % _Alignof(max_align_t), 0);
        assert_int_equal(bytes[size - 1], 0);
        memset(bytes, 'x', size);
    }
    assert_string_equal(first, "n1");
}

TEST(back_off_doubles_within_its_jitter)
{
    struct random random = {1};
    for (unsigned failures = 1; failures < 200; failures++) {
        nanos full = failures < 6 ? SECOND << (failures - 1) : 30 * SECOND;
        assert_in_range(random_backoff(&random, failures, SECOND, 30 * SECOND), full / 2, full);
    }
}

TEST(an_arena_wastes_little_on_large_pieces)
{
    AUTO_ARENA struct arena arena = {0};
    size_t asked = 0;
    for (int i = 0; i < 100; i++) {
        memset(arena_alloc(&arena, 33 * KIB), 1, 33 * KIB);
        assert_int_equal(*(char *)arena_alloc(&arena, 64), 0);
        asked += 33 * KIB + 64;
    }
    assert_in_range(arena.size, asked, asked + asked / 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hash_is_siphash_1_3),
        cmocka_unit_test(a_map_keeps_its_order_while_entries_go),
        cmocka_unit_test(arena_memory_is_zeroed_aligned_and_stays_put),
        cmocka_unit_test(back_off_doubles_within_its_jitter),
        cmocka_unit_test(an_arena_wastes_little_on_large_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
