/* Reservations: when they lapse, and that replicas neither lose one nor count it twice. */
#include "unit.h"

#include <math.h>
#include <stdio.h>

#include "base/mem.h"
#include "base/random.h"
#include "fleet/reservations.h"

#define START (1000 * HOUR)

static struct capacity_cluster clusters[] = {{.name = "file"}, {.name = "live", .is_live = true}};
static const struct capacity capacity = {clusters, ARRAY_LEN(clusters)};
static const struct work_amount one_core = {"cpu", 1};

struct id {
    char text[RESERVATION_ID_LEN + 1];
};

static struct id id_of(size_t number)
{
    struct id id;
    snprintf(id.text, sizeof id.text, "%032zx", number);
    return id;
}

static struct reservation record_on(const char *cluster, const char *id)
{
    return (struct reservation){.id = id,
                                .cluster = cluster,
                                .owner = "tester",
                                .changed_at = START,
                                .expires_at = START + MINUTE,
                                .size = {&one_core, 1}};
}

static bool is_held_at(const char *cluster, nanos observed, nanos now)
{
    struct reservations held = {0};
    struct id id = id_of(1);
    struct reservation record = record_on(cluster, id.text);
    clusters[1].observed = observed;
    assert_true(reservations_merge(&held, &record, &capacity, START));
    assert_true(held.next_lapse <= record.expires_at);
    reservations_expire(&held, &capacity, now);
    bool is_held = reservations_total(&held, cluster, "cpu") == 1;
    reservations_free(&held);
    return is_held;
}

TEST(a_hold_waits_for_figures_from_after_its_end_up_to_the_cap)
{
    nanos end = START + MINUTE;
    assert_true(is_held_at("file", 0, end - 1));
    assert_false(is_held_at("file", 0, end));
    assert_true(is_held_at("live", end + SECOND, end - 1));
    assert_false(is_held_at("live", end, end));
    assert_true(is_held_at("live", end - 1, end + RESERVATION_EXTENSION_MAX - 1));
    assert_false(is_held_at("live", end - 1, end + RESERVATION_EXTENSION_MAX));
    assert_true(is_held_at("not found yet", 0, end + MINUTE));
}

TEST(a_release_leaves_no_rounding_error)
{
    static const struct work_amount amounts[] = {{"cpu", 0.1}, {"cpu", 1e17}};
    struct reservations held = {0};
    struct id ids[] = {id_of(0), id_of(1)};
    struct reservation record;
    for (size_t i = 0; i < 2; i++) {
        record = record_on("file", ids[i].text);
        record.size.items = &amounts[i];
        reservations_merge(&held, &record, &capacity, START);
        assert_true(reservations_total(&held, "file", "cpu") == amounts[i].amount);
    }
    record.is_released = true;
    reservations_merge(&held, &record, &capacity, START);
    assert_true(reservations_total(&held, "file", "cpu") == 0.1);
    reservations_free(&held);
}

TEST(a_damaged_record_is_ignored)
{
    static const struct work_amount amounts[] = {{"cpu", -1}, {"cpu", NAN}, {"", 1}};
    struct reservations held = {0};
    struct id id = id_of(1);
    struct reservation records[8];
    for (size_t i = 0; i < ARRAY_LEN(records); i++) {
        records[i] = record_on("file", id.text);
        records[i].size.items = i < ARRAY_LEN(amounts) ? &amounts[i] : &one_core;
    }
    records[3].id = "short";
    records[4].cluster = "";
    records[5].owner = "\xff";
    records[6].expires_at = INT64_MAX;
    records[7].changed_at = INT64_MAX;
    for (size_t i = 0; i < ARRAY_LEN(records); i++) {
        assert_false(reservations_merge(&held, &records[i], &capacity, START));
    }
}

TEST(releases_give_way_when_the_records_are_full)
{
    struct reservations held = {0};
    for (size_t i = 0; i < RESERVATION_RECORDS_MAX + 2; i++) {
        struct id id = id_of(i);
        struct reservation record = record_on("file", id.text);
        record.is_released = i == 0;
        assert_int_equal(reservations_merge(&held, &record, &capacity, START),
                         i <= RESERVATION_RECORDS_MAX);
    }
    assert_int_equal(reservations_count_of(&held, "tester"), RESERVATION_RECORDS_MAX);
    assert_int_equal(map_count(&held.released), 0);
    reservations_free(&held);
}

/*
 * Replicas place, retry, release and restart at random, and hear each other's records late, out of
 * order and more than once. The model knows only what callers were told. Work number N has 2^N
 * cores, so a sum says exactly which work is counted, and how often.
 */
#define REPLICAS 3
#define WORK 12
#define STEPS 300
#define HOLD (40 * SECOND)

struct world {
    struct random random;
    nanos now;
    struct reservations replicas[REPLICAS];
    struct reservation store[STEPS]; /* every record that was ever shared */
    size_t stored;
    struct id ids[WORK];
    struct work_amount amounts[WORK];
    struct {
        const char *cluster; /* NULL when it is not placed, or was released */
        nanos expires_at;
    } told[WORK];
};

static void share(struct world *world, struct reservations *replica, struct reservation record)
{
    world->store[world->stored++] = record;
    assert_true(reservations_merge(replica, &record, &capacity, world->now));
}

static void place(struct world *world, struct reservations *replica, size_t work)
{
    if (reservations_find(replica, world->ids[work].text) == NULL) {
        struct reservation record =
            record_on(clusters[random_below(&world->random, 2)].name, world->ids[work].text);
        record.changed_at = reservations_change_time(replica, record.id, world->now);
        record.expires_at = record.changed_at + HOLD;
        record.size.items = &world->amounts[work];
        share(world, replica, record);
        world->told[work].cluster = record.cluster;
        world->told[work].expires_at = record.expires_at;
    }
}

static void release(struct world *world, struct reservations *replica, size_t work)
{
    const struct reservation *held = reservations_find(replica, world->ids[work].text);
    if (held != NULL) {
        struct reservation record = reservation_release(held, world->now);
        record.id = world->ids[work].text;
        record.cluster = capacity_find(&capacity, held->cluster)->name;
        record.owner = "tester";
        share(world, replica, record);
        world->told[work].cluster = NULL;
    }
}

static void hear_all(struct world *world, struct reservations *replica)
{
    size_t first = random_below(&world->random, world->stored + 1);
    for (size_t i = 0; i < world->stored; i++) {
        reservations_merge(replica, &world->store[(first + i) % world->stored], &capacity,
                           world->now);
    }
}

static void check_counted_once(const struct reservations *replica)
{
    uint64_t on_file = (uint64_t)reservations_total(replica, "file", "cpu");
    uint64_t on_live = (uint64_t)reservations_total(replica, "live", "cpu");
    assert_int_equal(on_file & on_live, 0);
    assert_int_equal(__builtin_popcountll(on_file), reservations_count_on(replica, "file"));
    assert_int_equal(__builtin_popcountll(on_file | on_live),
                     reservations_count_of(replica, "tester"));
}

static void check_as_told(const struct world *world, const struct reservations *replica)
{
    for (size_t i = 0; i < ARRAY_LEN(clusters); i++) {
        uint64_t expected = 0;
        for (size_t work = 0; work < WORK; work++) {
            if (world->told[work].cluster == clusters[i].name &&
                world->told[work].expires_at > world->now) {
                expected |= 1U << work;
            }
        }
        assert_int_equal((uint64_t)reservations_total(replica, clusters[i].name, "cpu"), expected);
    }
}

static void step(struct world *world)
{
    world->now += (nanos)(1 + random_below(&world->random, 2000)) * MILLISECOND;
    clusters[1].observed = world->now;
    struct reservations *replica = &world->replicas[random_below(&world->random, REPLICAS)];
    size_t work = random_below(&world->random, WORK);
    if (world->now >= replica->next_lapse) {
        reservations_expire(replica, &capacity, world->now);
    }
    uint64_t action = random_below(&world->random, 10);
    if (action < 4) {
        place(world, replica, work);
    } else if (action < 6) {
        release(world, replica, work);
    } else if (action < 8 && world->stored > 0) {
        reservations_merge(replica, &world->store[random_below(&world->random, world->stored)],
                           &capacity, world->now);
    } else {
        if (action == 9) {
            reservations_free(replica);
        }
        hear_all(world, replica);
        check_as_told(world, replica);
    }
    check_counted_once(replica);
}

TEST(none_is_lost_or_counted_twice_in_any_order)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        AUTO_FREE struct world *world = mem_alloc(sizeof *world);
        world->random.state = seed;
        world->now = START;
        for (size_t work = 0; work < WORK; work++) {
            world->ids[work] = id_of(work);
            world->amounts[work] = (struct work_amount){"cpu", 1U << work};
        }
        for (size_t i = 0; i < STEPS; i++) {
            step(world);
        }
        for (size_t i = 0; i < REPLICAS; i++) {
            reservations_free(&world->replicas[i]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hold_waits_for_figures_from_after_its_end_up_to_the_cap),
        cmocka_unit_test(a_release_leaves_no_rounding_error),
        cmocka_unit_test(a_damaged_record_is_ignored),
        cmocka_unit_test(releases_give_way_when_the_records_are_full),
        cmocka_unit_test(none_is_lost_or_counted_twice_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
