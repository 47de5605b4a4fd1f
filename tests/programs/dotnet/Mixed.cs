// CPU time split between managed loops, zlib behind P/Invoke, and a callback from libc.
using System;
using System.IO;
using System.IO.Compression;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Demo;

static unsafe class Mixed {
    static ulong sink;

    [DllImport("libc")]
    static extern int clock_gettime(int clock, long* time);

    [DllImport("libc")]
    static extern void qsort(int* items, nuint count, nuint size, void* compare);

    static double ThreadSeconds() {
        const int threadClock = 3;
        long* time = stackalloc long[2];
        clock_gettime(threadClock, time);
        return time[0] + time[1] / 1e9;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Compiled() {
        ulong state = 1;
        for (int i = 0; i < 5_000_000; i++)
            state = (state * 6364136223846793005 + (state >> 7)) % 1000000007; // hot
        sink += state;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ViaZlib(byte[] data) {
        using var stream = new DeflateStream(Stream.Null, CompressionLevel.SmallestSize);
        stream.Write(data, 0, data.Length); // deflates
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static ulong Leaf(ulong state) => state * state % 1000003 + 1;

    // Most of its time is in prologues, epilogues and a leaf without a frame.
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static ulong Middle(ulong a, ulong b) => Leaf(a) + b;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Calls() {
        for (ulong i = 0; i < 1_500_000; i++)
            sink += Middle(i, sink);
    }

    [UnmanagedCallersOnly]
    static int Compare(int* a, int* b) => a->CompareTo(*b);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void CalledBack(byte[] data) {
        delegate* unmanaged<int*, int*, int> compare = &Compare;
        fixed(byte* items = data[..100_000]) qsort((int*)items, 25_000, sizeof(int), compare);
    }

    static void Main(string[] args) {
        var data = new byte[400_000];
        new Random(1).NextBytes(data);
        var seconds = new double[4];
        Console.WriteLine("running");
        for (double end = ThreadSeconds() + double.Parse(args[0]); ThreadSeconds() < end;) {
            for (int part = 0; part < seconds.Length; part++) {
                seconds[part] -= ThreadSeconds();
                if (part == 0)
                    Compiled();
                else if (part == 1)
                    ViaZlib(data);
                else if (part == 2)
                    Calls();
                else
                    CalledBack(data);
                seconds[part] += ThreadSeconds();
            }
        }
        string[] names = ["Compiled", "ViaZlib", "Calls", "CalledBack"];
        for (int part = 0; part < seconds.Length; part++)
            Console.WriteLine($"truth {names[part]} {seconds[part]}");
    }
}
