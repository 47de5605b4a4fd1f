// storm LIBRARY: threads throw, load and unload a build of spin.c, and allocate, all at once.
#include <chrono>
#include <cstdlib>
#include <dlfcn.h>
#include <stdexcept>
#include <thread>
#include <vector>

template <class Step> static std::thread repeat(Step step) {
    return std::thread([step] {
        auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(700);
        while (std::chrono::steady_clock::now() < end)
            step();
    });
}

int main(int, char **argv) {
    std::vector<std::thread> threads;
    for (int i = 0; i < 2; i++) {
        threads.push_back(repeat([] {
            try {
                throw std::runtime_error("storm");
            } catch (const std::exception &) {
            }
        }));
        threads.push_back(repeat([argv] {
            void *library = dlopen(argv[1], RTLD_NOW);
            reinterpret_cast<void (*)(double)>(dlsym(library, "entry"))(1e-6);
            dlclose(library);
        }));
        threads.push_back(repeat([] {
            void *volatile block = std::malloc(std::rand() % 300000);
            std::free(block);
        }));
    }
    for (auto &thread : threads)
        thread.join();
}
