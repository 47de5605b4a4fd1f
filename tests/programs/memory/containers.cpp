// Walks two standard containers, whose blocks come from the same code of the library.
#include <ctime>
#include <vector>

struct Account {
    long number, balance;
    char owner[112];
};

struct Grid {
    __attribute__((noinline)) explicit Grid(size_t size) : cells(size, 1) {}
    std::vector<long> cells;
};

__attribute__((noinline)) long total(const std::vector<Account> &accounts) {
    long sum = 0;
    for (const Account &account : accounts)
        sum += account.balance;
    return sum;
}

__attribute__((noinline)) long skim(const Grid &grid) {
    long sum = 0;
    for (size_t i = 0; i < grid.cells.size(); i += 32)
        sum += grid.cells[i];
    return sum;
}

int main(int argc, char **) {
    std::vector<Account> accounts(argc << 17);
    Grid first(argc << 20);
    Grid second(argc << 20);
    long sum = 0;
    for (clock_t end = clock() + CLOCKS_PER_SEC / 6; clock() < end;) {
        sum += total(accounts) + skim(first) + skim(second);
        asm volatile("" ::: "memory");
    }
    return sum < 0;
}
