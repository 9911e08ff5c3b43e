#include <math.h>

#include "load/projection.h"
#include "unit.h"

#define SIZE(...)                                                                                  \
    ((struct work_size){(struct work_amount[]){__VA_ARGS__},                                       \
                        ARRAY_LEN(((struct work_amount[]){__VA_ARGS__}))})

static struct capacity_resource resources[] = {
    {.name = "cpu", .capacity = 100, .used = 40, .limit = 70},
    {.name = "gpu", .capacity = 0, .used = 0, .limit = 100},
    {.name = "memory", .capacity = 1000, .used = 500, .limit = 100},
    {.name = "vms", .capacity = 50, .used = NAN, .limit = 100},
};
static const struct capacity_cluster cluster = {.resources = resources, .resource_count = 4};

TEST(the_load_is_that_of_the_scarcest_resource_after_the_work)
{
    struct projection projection = {.cluster = &cluster};
    struct work_size size = SIZE({"memory", 10}, {"cpu", 10});
    assert_float_equal(projection_load(&projection, size, 0), 0.50, 1e-6);
    assert_float_equal(projection_load(&projection, size, 1), 0.51, 1e-6);
    assert_float_equal(projection_load(&projection, size, 2), 0.60, 1e-6);
    projection_add(&projection, SIZE({"cpu", 10}, {"disks", 3}), 1.5);
    assert_float_equal(projection_load(&projection, size, 1), 0.65, 1e-6);
}

TEST(work_fits_up_to_the_limit_and_no_further)
{
    struct projection projection = {.cluster = &cluster};
    for (int i = 0; i < 299; i++) {
        projection_add(&projection, SIZE({"cpu", 0.1}), 1);
    }
    struct projection_fit fit = projection_fit(&projection, SIZE({"cpu", 0.1}));
    assert_int_equal(fit.verdict, PROJECTION_FITS);
    assert_string_equal(fit.resource, "cpu");
    assert_float_equal(fit.load, 0.7, 1e-6);

    projection_add(&projection, SIZE({"cpu", 1}), 1);
    fit = projection_fit(&projection, SIZE({"memory", 1}));
    assert_int_equal(fit.verdict, PROJECTION_OVER_LIMIT);
    assert_string_equal(fit.resource, "cpu");
}

TEST(a_resource_that_is_absent_empty_or_unmeasured_is_lacking)
{
    struct projection projection = {.cluster = &cluster};
    const char *names[] = {"disks", "gpu", "vms"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        struct projection_fit fit = projection_fit(&projection, SIZE({names[i], 1}));
        assert_int_equal(fit.verdict, PROJECTION_LACKS);
        assert_string_equal(fit.resource, names[i]);
        assert_int_equal(projection_fit(&projection, SIZE({names[i], 0})).verdict, PROJECTION_FITS);
    }
}

TEST(a_size_is_read_as_people_type_it)
{
    AUTO_ARENA struct arena arena = {0};
    struct work_size size;
    struct error error;
    require(work_size_parse(" cpu=500m, memory = 1Ki,nvidia.com/gpu=0\n", &arena, &size, &error));
    assert_int_equal(size.count, 3);
    assert_true(work_size_amount(size, "cpu") == 0.5);
    assert_true(work_size_amount(size, "memory") == 1024);
    assert_true(work_size_amount(size, "vms") == 0);

    const char *refused[][2] = {
        {"", "RESOURCE=AMOUNT"},
        {"6", "RESOURCE=AMOUNT"},
        {"cpu=1,,vms=2", "RESOURCE=AMOUNT"},
        {"cpu=-1", "cpu: "},
        {"cpu=lots", "cpu: "},
        {"cpu=1e19", "over the limit"},
        {"cpu=1,cpu=2", "cpu is given twice"},
        {"cpu=0", "above 0"},
        {"a=1,b=1,c=1,d=1,e=1,f=1,g=1,h=1,i=1,j=1,k=1,l=1,m=1,n=1,o=1,p=1,q=1", "more than 16"},
    };
    for (size_t i = 0; i < ARRAY_LEN(refused); i++) {
        require(!work_size_parse(refused[i][0], &arena, &size, &error));
        assert_contains(error.message, refused[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_load_is_that_of_the_scarcest_resource_after_the_work),
        cmocka_unit_test(work_fits_up_to_the_limit_and_no_further),
        cmocka_unit_test(a_resource_that_is_absent_empty_or_unmeasured_is_lacking),
        cmocka_unit_test(a_size_is_read_as_people_type_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
