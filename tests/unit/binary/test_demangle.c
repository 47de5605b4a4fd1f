#include "base/buffer.h"
#include "binary/demangle.h"
#include "unit.h"

TEST(names_are_as_written) {
    static const char *const cases[][2] = {
        {"main", "main"},
        {"read@@GLIBC_2.2.5", "read"},
        {"work.part.0.cold", "work"},
        {"work.constprop.0.isra.0", "work"},
        {"work.cold.1", "work"},
        {"work.llvm.1234567", "work"},
        {"helper.lto_priv.1", "helper"},
        {".cold", ".cold"},
        {"main._omp_fn.0", "main._omp_fn.0"},
        {"_Z5solvePd._omp_fn.1", "solve._omp_fn.1"},
        {"_Z5solvePd.omp_outlined.2", "solve.omp_outlined.2"},
        {".omp_outlined..2", ".omp_outlined..2"},
        {"__physics.details_MOD_helper._omp_fn.0", "physics.details::helper._omp_fn.0"},
        {"_QMphysicsPadvance..omp_par", "physics::advance..omp_par"},
        {"_QMmodSs1Ss2FsubPfun", "mod.s1.s2::sub::fun"},
        {"_QPoutside", "outside"},
        {"_QFPinner", "inner"},
        {"_QQmain", "MAIN__"},
        {"_QMphysicsEgravity", "_QMphysicsEgravity"},
        {"physics_mp_advance_", "physics::advance"},
        {"physics_mp_advance_.DIR.OMP.PARALLEL.2", "physics::advance.DIR.OMP.PARALLEL.2"},
        {"s_mp_add", "s_mp_add"},
        {"a_mp_", "a_mp_"},
        {"_Znwm@plt", "operator new@plt"},
        {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int>::push_back"},
        {"_ZNSt6vectorIS_IiSaIiEESaIS1_EE5clearEv", "std::vector<std::vector<int>>::clear"},
        {"_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEPKc", "std::string::append"},
        {"_ZN12_GLOBAL__N_11fEv", "(anonymous namespace)::f"},
        {"_Z5twiceIiET_S0_", "twice<int>"},
        {"_Z4nameB5cxx11v", "name"},
        {"_ZZ3runiENKUldE_clEd", "run::{lambda(double)#1}::operator()"},
        {"_ZZNK1AclEiENKUlvE_clEv", "A::operator()::{lambda()#1}::operator()"},
        {"_ZZ4mainENK3$_0clEi", "main::{lambda#1}::operator()"},
        {"_ZN3app4work17h0123456789abcdefE", "app::work"},
        {"_ZN3app4work17h0123456789abcdefE.llvm.99", "app::work"},
        {"_RNvCs1234_3app4work", "app::work"},
        {"__physics_MOD_advance", "physics::advance"},
        {"_Zbroken", "_Zbroken"},
        {"_Run", "_Run"},
    };
    AUTO(arena) struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(demangle(cases[i][0], &arena).name, cases[i][1]);
}

TEST(full_name_has_the_parameters) {
    AUTO(arena) struct arena arena = {0};
    struct function_names names = demangle("_ZN2ns4areaEd.isra.0", &arena);
    assert_string_equal(names.full_name, "ns::area(double)");
    assert_string_equal(names.linkage_name, "_ZN2ns4areaEd");
}

TEST(linkage_is_read_from_the_name) {
    assert_true(symbol_has_no_linkage("_ZL1fv"));
    assert_true(symbol_has_no_linkage("_ZN2nsL1fEv"));
    assert_true(symbol_has_no_linkage("_ZN12_GLOBAL__N_11fEv"));
    assert_false(symbol_has_no_linkage("_ZN2ns4LoadEv"));
}

TEST(a_long_name_is_read) {
    AUTO(arena) struct arena arena = {0};
    AUTO(buffer) struct buffer symbol = {0};
    buffer_append_string(&symbol, "_Z1f");
    for (int i = 0; i < 2000; i++)
        buffer_append_string(&symbol, "3Foo");
    assert_string_equal(demangle(buffer_string(&symbol), &arena).name, "f");
}

/* Each parameter is a pair of the one before. */
TEST(a_name_that_doubles_is_cut_short) {
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    AUTO(arena) struct arena arena = {0};
    AUTO(buffer) struct buffer symbol = {0};
    buffer_append_string(&symbol, "_Z1f1PIiiE");
    for (size_t i = 0; digits[i]; i++)
        buffer_printf(&symbol, "S_IS%c_S%c_E", digits[i], digits[i]);
    const char *full_name = demangle(buffer_string(&symbol), &arena).full_name;
    assert_in_range(strlen(full_name), 60000, 70000);
    assert_string_equal(full_name + strlen(full_name) - 3, "...");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_as_written),
        cmocka_unit_test(full_name_has_the_parameters),
        cmocka_unit_test(linkage_is_read_from_the_name),
        cmocka_unit_test(a_long_name_is_read),
        cmocka_unit_test(a_name_that_doubles_is_cut_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
