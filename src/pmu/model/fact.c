#include "pmu/model/fact.h"

#include "pmu/model/match.h"

#include <ctype.h>
#include <math.h>

enum { COUNTER_LIMIT = 64 };

const struct model_fact *fact_find(const struct model_fact *facts, const char *key) {
    while (facts && strcmp(facts->key, key) != 0)
        facts = facts->earlier;
    return facts;
}

bool fact_holds(const struct model_fact *facts, const char *key, const char *value) {
    for (; (facts = fact_find(facts, key)); facts = facts->earlier)
        if (strcasecmp(facts->value, value) == 0)
            return true;
    return false;
}

bool counter_set_parse(const char *text, uint64_t *out) {
    *out = strcmp(text, "any") == 0 ? UINT64_MAX : 0;
    if (*out || strcmp(text, "none") == 0)
        return true;
    AUTO(vector) cpu_list list = {0};
    if (!cpu_list_parse(text, &list) || !list.count || *vector_last(&list) >= COUNTER_LIMIT)
        return false;
    vector_each (counter, &list)
        *out |= UINT64_C(1) << *counter;
    return true;
}

static struct error *expect(bool is_right, const char *what, const char *value) {
    return is_right ? NULL : error_new(ERROR_FORMAT, "expected %s, not '%.40s'", what, value);
}

static struct error *check_counter_set(const char *value) {
    uint64_t set;
    return expect(counter_set_parse(value, &set), "counters such as 0-3, any or none", value);
}

static struct error *check_counter(const char *value) {
    char *end;
    return expect(isdigit((unsigned char)*value) && strtoul(value, &end, 10) < COUNTER_LIMIT &&
                      !*end,
                  "a whole number below 64", value);
}

static struct error *check_number(const char *value) {
    char *end;
    return expect(isfinite(strtod(value, &end)) && end != value && !*end, "a number", value);
}

static struct error *check_need(const char *value) {
    static const char *const needs[] = {"slots", "lead", "privilege", "alone", "pair", "apart"};
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        is_known |= strcasecmp(value, needs[i]) == 0;
    return expect(is_known, "slots, lead, privilege, alone, pair or apart", value);
}

static struct error *check_period(const char *value) {
    TRY(check_number(value));
    return expect(strtod(value, NULL) >= 1, "a period of at least 1", value);
}

static struct error *check_always(const char *value) {
    return expect(strcmp(value, "always") == 0, "always", value);
}

const struct fact_rule cpu_facts[] = {
    {"alias", .is_list = true},
    {"title"},
    {"match", match_check},
    {"pmu"},
    {"partner"},
    {"counters", check_counter},
    {"counters-without-smt", check_counter},
    {0},
};

const struct fact_rule event_facts[] = {
    {"alias", .is_list = true},
    {"counters", check_counter_set},
    {"fixed", check_counter},
    {"needs", check_need, .is_list = true},
    {"period", check_period},
    {"counts", check_always},
    {0},
};

const struct fact_rule metric_facts[] = {
    {"alias", .is_list = true}, {"parent"}, {"group"},  {"unit"}, {"above", check_number},
    {"below", check_number},    {"help"},   {"advice"}, {0},
};
