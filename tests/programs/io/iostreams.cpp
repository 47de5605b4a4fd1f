// Writes and reads a file with C++ streams.
#include <fstream>
#include <iostream>
#include <string>

__attribute__((noinline)) static void log_lines() {
    std::ofstream out("lines");
    for (int i = 0; i < 2000; i++)
        out << "line " << i << std::endl;
}

int main() {
    log_lines();
    std::ifstream in("lines");
    if (!std::freopen("echoed", "w", stdout))
        return 2;
    for (std::string line; std::getline(in, line);)
        std::cout << line << '\n';
}
