// Waits for a lock, sleeps, and writes a file in small pieces.
using System.IO;
using System.Threading;

namespace Demo;

static class Waits {
    static readonly object gate = new();

    static void Take() {
        lock (gate) {
        }
    }

    static void Save() {
        using var file =
            new FileStream("saved", FileMode.Create, FileAccess.Write, FileShare.None, 1);
        for (int i = 0; i < 100; i++)
            file.Write(new byte[10]);
    }

    static void Main() {
        var taker = new Thread(Take);
        lock (gate) {
            taker.Start();
            Thread.Sleep(300);
        }
        taker.Join();
        Save();
    }
}
